#!/usr/bin/env bash
# Fetches the hands, surfaces and pictures that the demo weights learn from. NOTICES.md credits them.
#
#   bash recipes/fetch-demo-data.sh FOLDER
set -euo pipefail

data=$1
clones=$(mktemp -d)
trap 'rm -rf "$clones"' EXIT

# Checks one folder of a repository out at one commit, and prints where it is.
fetch() {
  local clone=$clones/${1##*/}
  git init --quiet "$clone"
  git -C "$clone" remote add origin "https://github.com/$1"
  git -C "$clone" fetch --quiet --depth 1 --filter=blob:none origin "$2"
  git -C "$clone" checkout --quiet FETCH_HEAD -- "$3"
  echo "$clone/$3"
}

mkdir -p "$data"/assets/{godot_hands,libhand,surfaces} "$data"/air-{train,test}

from=$(fetch GodotVR/godot-xr-tools 2d8db860d1adbee97c0968c4b07afe9348263926 addons/godot-xr-tools/hands)
cp "$from"/model/Hand_Nails_R.gltf "$from"/textures/*_realistic_baseColor.png "$data/assets/godot_hands"

from=$(fetch libhand/libhand d4e85aea22cd4e591e97befb3a24ab37dcd05664 hand_model/ogre)
cp "$from"/{hand.mesh,hand.skeleton,hand_texture.png} "$data/assets/libhand"

from=$(fetch vikashplus/furniture_sim c97995afb81c9e2d7325b0069f9abc9a2c74a2f0 common/textures)
for name in {metal,stone,wood}{0..4}; do
  python -c 'import sys, PIL.Image as I; I.open(sys.argv[1]).convert("RGB").save(sys.argv[2], quality=90)' \
    "$from/$name".* "$data/assets/surfaces/$name.jpg"
done

# Every third picture: the first 200 of those to train on, and the rest to test on.
from=$(fetch MahmudulAlam/TI1K-Dataset a106887e05f3ec46eb34373c73b681c5a88c11a9 train)
pictures=("$from"/*.jpg)
for ((index = 0; index < ${#pictures[@]}; index += 3)); do
  if ((index < 600)); then part=train; else part=test; fi
  cp "${pictures[index]}" "$data/air-$part"
done
