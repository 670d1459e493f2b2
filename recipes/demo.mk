# Makes the demo weights and the sample clip, and scores the weights on scenes that they never saw.
# It takes about an hour and a half on two cores. If it is stopped, run it again to go on.
#
#   make -f recipes/demo.mk

WORK ?= build/demo-recipe
DATA ?= $(WORK)/data

# Each process has one core, and its own batch.
FIT := OMP_NUM_THREADS=1 torchrun --standalone --nproc-per-node 2 -m pvpp_train fit \
	$(WORK)/traced.db $(WORK)/fast.db --no-touch $(DATA)/air-train --crops $(WORK)/real.db \
	--optimizer muon --schedule cosine --augmentation strong --contact-weight 2 --peak-weight 0.1

.PHONY: all crops package forecaster score score-foresight

all: package forecaster score score-foresight

$(DATA):
	bash recipes/fetch-demo-data.sh $@.partial
	mv $@.partial $@

# The seeds keep the sets apart. Those from 1000 up play no part in training or in any choice.
crops: | $(DATA)
	pvpp-train simulate $(WORK)/traced.db --seed 1 --scenes 2500 --seconds 2 --setting wide \
		--renderer path --assets $(DATA)/assets --assets $(DATA)/air-train
	pvpp-train simulate $(WORK)/fast.db --seed 4 --scenes 1100 --seconds 2 --size 960x540 --bearing any
	pvpp-train simulate $(WORK)/fast.db --seed 5 --scenes 300 --seconds 2 --size 960x540 --projected 0.4

$(WORK)/windows.safetensors: | crops
	$(FIT) --encoder compact --windows --height-weight 1 --steps 7000 --batch 32 --learning-rate 0.004 -o $@

$(WORK)/settled.safetensors: $(WORK)/windows.safetensors
	$(FIT) --checkpoint $< --label-weight 0.1 --steps 900 --batch 12 --learning-rate 0.0005 --seed 1 -o $@

$(WORK)/sample.mp4:
	pvpp-train simulate $@ --seed 3 --scenes 6 --seconds 2.5

package: $(WORK)/windows.safetensors $(WORK)/settled.safetensors $(WORK)/sample.mp4
	python recipes/package_demo.py $^

forecaster:
	pvpp-train forecast -o export/pvpp_export/weights/demo-forecaster.npz --overwrite

SMALL := --scenes 42 --seconds 2.5 --size 960x540

score:
	pvpp-export --int8 --checkpoint demo -o $(WORK)/bundle
	python bench/scripts/real_hands.py air $(WORK)/bundle $(DATA)/air-test
	pvpp-train simulate $(WORK)/touch-test/facing --seed 1010 $(SMALL)
	pvpp-train simulate $(WORK)/touch-test/right --seed 1011 --bearing 90 $(SMALL)
	pvpp-train simulate $(WORK)/touch-test/behind --seed 1012 --bearing 180 $(SMALL)
	pvpp-train simulate $(WORK)/touch-test/left --seed 1013 --bearing 270 $(SMALL)
	pvpp-train simulate $(WORK)/touch-test/projected --seed 1014 --projected 0.4 $(SMALL)
	python bench/scripts/check_scenes.py $(WORK)/touch-test/facing
	python bench/scripts/score.py groups $(WORK)/bundle $(WORK)/touch-test

score-foresight:
	pvpp-train simulate $(WORK)/test --seed 1000 --scenes 84 --seconds 3 --fps 10
	python bench/scripts/score.py parts $(WORK)/bundle $(WORK)/test
	pvpp-train simulate $(WORK)/forecast-test --seed 1002 --scenes 42 --seconds 4 --size 960x540
	pvpp-bench $(WORK)/bundle --forecast --quick --data $(WORK)/forecast-test
