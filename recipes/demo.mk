# Makes the demo weights and the sample clip, and scores the weights on scenes that they never saw.
# It takes about an hour on two cores. If it is stopped, run it again to go on.
#
#   make -f recipes/demo.mk

WORK ?= build/demo-recipe
TRAINED := $(WORK)/trained.safetensors

.PHONY: all scenes score

all: $(WORK)/demo.safetensors $(WORK)/sample.mp4 score

# The seeds keep the three sets apart. The test set plays no part in training or in any choice.
scenes:
	pvpp-train simulate $(WORK)/test --seed 1000 --scenes 84 --seconds 3 --fps 10
	pvpp-train simulate $(WORK)/validation --seed 2 --scenes 84 --seconds 3 --fps 3 --size 960x540
	pvpp-train simulate $(WORK)/training --seed 1 --scenes 2520 --seconds 2.7 --fps 3 --size 960x540

$(TRAINED): | scenes
	pvpp-train fit $(WORK)/training --validate $(WORK)/validation --encoder compact \
		--steps 14000 --batch 10 --learning-rate 0.0015 --schedule cosine --contact-weight 3 \
		--crops $(WORK)/crops.db -o $@
