# Makes the demo weights and the sample clip, and scores the weights on scenes that they never saw.
# It takes about an hour on two cores. If it is stopped, run it again to go on.
#
#   make -f recipes/demo.mk

WORK ?= build/demo-recipe

.PHONY: all scenes package forecaster score score-foresight

all: package forecaster score score-foresight

# The seeds keep the sets apart. The test sets play no part in training or in any choice.
scenes:
	pvpp-train simulate $(WORK)/test --seed 1000 --scenes 84 --seconds 3 --fps 10
	pvpp-train simulate $(WORK)/validation --seed 2 --scenes 84 --seconds 3 --fps 3 --size 960x540
	pvpp-train simulate $(WORK)/training --seed 1 --scenes 2520 --seconds 2.7 --fps 3 --size 960x540

$(WORK)/trained.safetensors: | scenes
	pvpp-train fit $(WORK)/training --validate $(WORK)/validation --encoder compact \
		--steps 14000 --batch 10 --learning-rate 0.0015 --schedule cosine --contact-weight 3 \
		--warp-chance 1 --crops $(WORK)/crops.db -o $@

# The extra weight on contact makes it quick to learn, and too eager. The paper's loss settles it.
$(WORK)/settled.safetensors: $(WORK)/trained.safetensors
	pvpp-train fit $(WORK)/training --checkpoint $< \
		--steps 500 --batch 12 --learning-rate 0.0002 --schedule cosine --seed 1 \
		--warp-chance 1 --crops $(WORK)/crops.db -o $@

$(WORK)/sample.mp4:
	pvpp-train simulate $@ --seed 3 --scenes 6 --seconds 2.5

package: $(WORK)/settled.safetensors $(WORK)/sample.mp4
	python recipes/package_demo.py $^

forecaster:
	pvpp-train forecast -o export/pvpp_export/weights/demo-forecaster.npz --overwrite

score:
	pvpp-export --int8 --checkpoint demo -o $(WORK)/bundle
	pvpp-bench $(WORK)/bundle --precision int8 --data $(WORK)/test --json $(WORK)/report.json
	python bench/scripts/check_scenes.py $(WORK)/test
	pvpp-train simulate $(WORK)/touch-test --seed 1001 --scenes 42 --seconds 4
	python bench/scripts/score.py touches $(WORK)/bundle $(WORK)/touch-test

# The forecaster's design was chosen on touch-test, so it is judged on other scenes.
score-foresight:
	python bench/scripts/score.py parts $(WORK)/bundle $(WORK)/test
	pvpp-train simulate $(WORK)/forecast-test --seed 1002 --scenes 42 --seconds 4 --size 960x540
	pvpp-bench $(WORK)/bundle --forecast --quick --data $(WORK)/forecast-test
