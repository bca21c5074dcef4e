#!/bin/bash
source "$(dirname "$0")/lib.sh"

dump .pseudo_probe app section
for settings in 000.{000,013,050,177} 110.377 030.100; do
	{ printf '%b' "\\0${settings%.*}\\0${settings#*.}" && cat seeds/section; } > "seeds/$settings"
	head -c -3 "seeds/$settings" > "seeds/$settings-cut"
done
rm seeds/section
