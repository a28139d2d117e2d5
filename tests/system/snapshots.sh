#!/bin/bash
# Every reading case of the lab that has no effects gives the same output from a full snapshot as
# it does live. Then the promises about the file itself.
# packages: python3
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
cd "$cases"
snapshot=$scratch/fabric.snap

# Masks the date and what moves with every MAD, and adds the exit status.
observe() {
  local status=0
  "$@" >"$scratch/raw" 2>"$scratch/stderr" </dev/null || status=$?
  sed -E 's/(generated on |Total MADs used: |activity count ).*/\1/' "$scratch/raw"
  echo "[exit $status]"
}

# The tables that only a running subnet administrator has.
is_unrecorded_sa_table() {
  [ "$1" = saquery ] && grep -q 'not recorded' "$scratch/stderr"
}

compared=0 unrecorded=0 different=0
compare() {
  "$ibdiag" help "$1" >/dev/null 2>&1 || fail "there is no command $1"
  if [ ! -e "$snapshot" ]; then
    # Starting the lab's script for each case would take longer than all the cases.
    mapfile -d '' -t attached < <("$lab" run "$fabric" -- env -0)
    env "${attached[@]}" "$ibdiag" snapshot --full "$snapshot" >/dev/null 2>&1
  fi
  observe env "${attached[@]}" "$ibdiag" "$@" >"$scratch/live"
  observe "$ibdiag" --fabric "$snapshot" "$@" >"$scratch/saved"
  if cmp -s "$scratch/live" "$scratch/saved"; then
    compared=$((compared + 1))
  elif is_unrecorded_sa_table "$1"; then
    unrecorded=$((unrecorded + 1))
    echo "not recorded: $*"
  else
    different=$((different + 1))
    echo "differs: $*"
    diff "$scratch/live" "$scratch/saved" | head -n 12 || true
    head -n 3 "$scratch/stderr"
  fi
}

while read -r line; do
  case $line in
    '' | '#'* | --*) continue ;;
    '@console '*)
      "$lab" console "$fabric" "${line#* }" >/dev/null
      rm -f "$snapshot"
      continue
      ;;
  esac
  mapfile -t words < <(xargs printf '%s\n' <<<"$line")
  if [ "${words[0]}" = @fabric ]; then
    fabric_up "${words[@]:1}"
    rm -f "$snapshot"
  else
    compare "${words[@]}"
  fi
done < <(cat core.cases sweep.cases admin.cases)
echo "$compared cases are the same from a snapshot, and $unrecorded need an SA table that it lacks"
[ "$different" = 0 ] || fail "$different cases differ"
[ "$compared" -gt "$((unrecorded * 5))" ] || fail "too few cases could be compared"

echo "A write that fails, or is killed, leaves the previous file whole"
cp "$snapshot" "$scratch/before"
(
  trap '' XFSZ
  ulimit -f 1
  expect_status 2 "$ibdiag" --demo snapshot "$snapshot" 2>"$scratch/stderr"
)
expect_match 'cannot write' "$scratch/stderr"
(
  ulimit -c 0 -f 1
  expect_status $((128 + $(kill -l XFSZ))) "$ibdiag" --demo snapshot "$snapshot"
) 2>/dev/null
cmp "$snapshot" "$scratch/before"

echo "A switch that had hung is missing in the same way"
fabric_up mixed.topo
silent=("$lab" run "$fabric" --silent 22 --)
observe "${silent[@]}" "$ibdiag" snapshot "$snapshot" >/dev/null
for command in ibnetdiscover iblinkinfo dump_fts ibqueryerrors; do
  observe "${silent[@]}" "$ibdiag" "$command" >"$scratch/live"
  observe env IBDIAG_FABRIC="$snapshot" "$ibdiag" "$command" | diff "$scratch/live" -
  expect_match 'IBDIAG_FABRIC' "$scratch/stderr"
  expect_match 'port(s)? .*does not answer' "$scratch/stderr"
done

echo "diff tells of a replaced cable and new firmware, and of registers that are gone"
"$lab" run "$fabric" --registers mixed.registers -- "$ibdiag" snapshot "$snapshot" >/dev/null
"$lab" run "$fabric" --registers mixed.registers -- "$ibdiag" diff "$snapshot"
sed 's/"0009"/"0099"/; s/0000001f 000003f6/00000020 000003f6/' mixed.registers >"$scratch/later"
expect_status 1 "$lab" run "$fabric" --registers "$scratch/later" -- "$ibdiag" diff "$snapshot" >"$scratch/raw"
expect_match '^cable replaced .*/9 to .*: from serial LABCABLE0009 to LABCABLE0099$' "$scratch/raw"
expect_match '^firmware +from 20.31.1014 to 20.32.1014 on 3 devices: login01,node001,' "$scratch/raw"
[ "$(wc -l <"$scratch/raw")" = 2 ] || fail "other changes: $(cat "$scratch/raw")"
"$lab" run "$fabric" -- "$ibdiag" diff "$snapshot" 2>"$scratch/stderr"
expect_match 'not compared: modules, firmware' "$scratch/stderr"
