# The paper's ablation at a small scale. Full labels come from a studio of plain surfaces, and weak
# ones from patterned surfaces in tinted light, where the result is judged.
#
#   make -f recipes/ablation.mk

WORK ?= build/ablation
RUNS := neither domain label both

neither_WEIGHTS := --label-weight 0 --domain-weight 0
domain_WEIGHTS := --label-weight 0
label_WEIGHTS := --domain-weight 0

SMALL := --seconds 2.7 --fps 3 --size 960x540

.PHONY: all scenes

all: $(RUNS:%=$(WORK)/%.safetensors)
	@for run in $(RUNS); do echo $$run; sed -n '1p;$$p' $(WORK)/$$run.run/curves.csv; done

scenes:
	pvpp-train simulate $(WORK)/studio --seed 11 --scenes 252 --setting studio $(SMALL)
	pvpp-train simulate $(WORK)/prompted --seed 12 --scenes 336 --setting wild --weak $(SMALL)
	pvpp-train simulate $(WORK)/wild --seed 13 --scenes 84 --setting wild $(SMALL)

$(WORK)/%.safetensors: | scenes
	pvpp-train fit $(WORK)/studio $(WORK)/prompted --validate $(WORK)/wild --encoder compact \
		--steps 900 --batch 8 --schedule cosine --contact-weight 3 $($*_WEIGHTS) \
		--crops $(WORK)/crops.db -o $@
