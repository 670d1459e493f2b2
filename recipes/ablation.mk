# The paper's ablation at a small scale, with three seeds. Full labels come from the fast renderer's
# studio. Weak ones come from the path tracer's wide world, where the result is judged.
#
#   make -f recipes/ablation.mk

WORK ?= build/ablation
RUNS := $(foreach losses,neither domain label both,$(foreach seed,0 1 2,$(losses)-$(seed)))

neither_WEIGHTS := --label-weight 0 --domain-weight 0
domain_WEIGHTS := --label-weight 0
label_WEIGHTS := --domain-weight 0

SMALL := --seconds 2.7 --fps 3 --size 640x360
WIDE := --setting wide --renderer path $(SMALL)

.PHONY: all scenes

all: $(RUNS:%=$(WORK)/%.safetensors)
	@for run in $(RUNS); do echo $$run; sed -n '1p;$$p' $(WORK)/$$run.run/curves.csv; done

scenes:
	pvpp-train simulate $(WORK)/studio --seed 11 --scenes 252 --setting studio $(SMALL)
	pvpp-train simulate $(WORK)/prompted --seed 12 --scenes 336 --weak $(WIDE)
	pvpp-train simulate $(WORK)/wide --seed 13 --scenes 84 $(WIDE)

$(WORK)/%.safetensors: | scenes
	pvpp-train fit $(WORK)/studio $(WORK)/prompted --validate $(WORK)/wide --encoder compact \
		--steps 900 --batch 8 --schedule cosine --contact-weight 3 --crops $(WORK)/crops.db \
		$($(firstword $(subst -, ,$*))_WEIGHTS) --seed $(lastword $(subst -, ,$*)) -o $@
