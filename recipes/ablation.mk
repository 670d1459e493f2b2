# The paper's ablation at a small scale, with three seeds. Full labels come from the fast renderer's
# studio. Weak ones come from the path tracer's wide world, where the result is judged.
#
#   make -f recipes/ablation.mk

WORK ?= build/ablation
RUNS := $(foreach seed,0 1 2,$(foreach losses,neither domain label both,$(losses)-$(seed)))

neither_WEIGHTS := --label-weight 0 --domain-weight 0
domain_WEIGHTS := --label-weight 0
label_WEIGHTS := --domain-weight 0

SMALL := --seconds 2.7 --size 640x360
WIDE := --setting wide --renderer path --fps 1.5 $(SMALL)

.PHONY: all scenes

all: $(RUNS:%=$(WORK)/%.safetensors)
	@for run in $(RUNS); do echo $$run; sed -n '1p;$$p' $(WORK)/$$run.run/curves.csv; done

scenes:
	pvpp-train simulate $(WORK)/studio --seed 11 --scenes 252 --setting studio --fps 3 $(SMALL)
	pvpp-train simulate $(WORK)/prompted --seed 12 --scenes 168 --weak $(WIDE)
	pvpp-train simulate $(WORK)/wide --seed 13 --scenes 84 $(WIDE)

$(WORK)/%.safetensors: | scenes
	pvpp-train fit $(WORK)/studio $(WORK)/prompted --validate $(WORK)/wide --encoder compact \
		--steps 450 --batch 8 --schedule cosine --optimizer muon --learning-rate 0.004 \
		--contact-weight 3 --crops $(WORK)/crops.db \
		$($(firstword $(subst -, ,$*))_WEIGHTS) --seed $(lastword $(subst -, ,$*)) -o $@
