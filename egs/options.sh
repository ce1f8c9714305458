# The options of a recipe. Set `usage`, `inputs` and the defaults, that of `stage` too, then source this file.
# Each [--some-name VALUE] of `usage` sets the variable some_name. `inputs` arguments must be left.

stop_stage=99
usage="Usage: $0 [--stage N] [--stop-stage N] $usage"
while [[ $# -ge 2 && $1 =~ ^--[a-z-]+$ && $usage == *"[$1 "* ]]; do
  option=${1#--}
  printf -v "${option//-/_}" %s "$2"
  shift 2
done
if [[ $# -ne $inputs || ${1:-} == --* || ! "$stage $stop_stage" =~ ^-?[0-9]+\ -?[0-9]+$ ]]; then
  echo "$usage" >&2
  exit 2
fi

runs() { [ "$stage" -le "$1" ] && [ "$1" -le "$stop_stage" ]; }
