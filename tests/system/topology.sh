#!/bin/bash
# Cache files pass between rdma-core and ibdiag in both directions, and compare alike. Discovery
# gives the quiet fabric's output under loss and BUSY, and names what a silent switch hides.
# packages: python3
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
cd "$scratch"

undated() { sed 's/generated on .*//'; }
theirs() { env "${attached[@]}" "$@" | undated; }
ours() { theirs "$ibdiag" "$@"; }

# alike COMMAND...: both give the same output, and it is not empty.
alike() {
  theirs "$@" >expected
  ours "$@" >actual
  [ -s expected ] || fail "no output to compare: $*"
  diff expected actual || fail "differs: $*"
}

# caches_agree A B: rdma-core reads the same from both, and ibdiag as much from each.
caches_agree() {
  for command in "ibnetdiscover -g -f -m" "iblinkinfo -l -p"; do
    read -ra words <<<"$command --load-cache"
    alike "${words[@]}" "$1"
    mv expected first
    alike "${words[@]}" "$2"
    diff first expected || fail "$1 and $2 differ in: $command"
  done
}

for topology in chassis mixed; do
  fabric_up "$cases/$topology.topo"
  # Quicker than starting the lab for each command.
  mapfile -d '' attached < <("$lab" run "$fabric" -- env -0)
  theirs ibnetdiscover --cache before.cache >quiet
  ours ibnetdiscover --cache ours.cache >/dev/null
  caches_agree before.cache ours.cache
done
alike iblinkinfo --load-cache ours.cache -S 0x0c42a10300010000
[ -z "$(ours ibnetdiscover --diff before.cache)" ] || fail "an unchanged fabric differs"

edits=(--switchguid 0x2c90300020000:0x51 --caguid 0xb8599f0300002000:0x52
  --sysimgguid 0x2c90300003000:0x53 --portguid 0x52:0xb8599f0300002001:0x54)
theirs ibcacheedit "${edits[@]}" ours.cache their-edit.cache
"$ibdiag" ibcacheedit "${edits[@]}" before.cache our-edit.cache
caches_agree their-edit.cache our-edit.cache
expect_match 0x0000000000000054 actual
alike ibnetdiscover --diff our-edit.cache
alike iblinkinfo --diff their-edit.cache
for edit in "--switchguid 1:2" "--caguid 0x2c90300020000:2" "--sysimgguid 1:2" "--portguid 1:2:3" \
  "--portguid 0x2c90300020000:2:3" "--portguid 0x2c90300020000:0x2c90300020000:3"; do
  read -ra words <<<"$edit"
  "$lab" compare "$fabric" --bin "$ibdiag" -- ibcacheedit "${words[@]}" ours.cache spare.cache
done

for effects in "--loss 0.02" "--busy 0.05" "--timed --loss 0.01 --busy 0.2"; do
  for seed in 1 2 3; do
    read -ra words <<<"$effects --seed $seed"
    "$lab" run "$fabric" "${words[@]}" -- "$ibdiag" ibnetdiscover 2>stderr | undated | diff quiet - ||
      fail "the output changes with ${words[*]}"
    [ ! -s stderr ] || fail "with ${words[*]}: $(cat stderr)"
  done
done

"$lab" run "$fabric" --silent 22 -- ibnetdiscover -t 200 2>/dev/null | undated >expected
"$lab" run "$fabric" --timed --silent 22 -- "$ibdiag" ibnetdiscover -t 200 --cache gaps.cache 2>stderr |
  undated | diff expected - || fail "the output differs with a silent switch"
expect_match 'leaf1.*0x0c42a10300010000.* ports 9, 10: .*does not answer' stderr
expect_match 'SwitchX.* port 7: ' stderr
alike ibnetdiscover --load-cache gaps.cache

# The wait for it is long enough for a progress bar, which only a terminal gets.
! grep -q Discovering stderr || fail "a progress bar went into a pipe"
TERM=xterm python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' \
  "$lab" run "$fabric" --timed --silent 22 -- "$ibdiag" ibrouters -t 250 </dev/null >terminal
expect_match 'Discovering .*[0-9]+/[0-9]+' terminal

head -c 1000 before.cache >short.cache
expect_status 255 "$ibdiag" ibnetdiscover --load-cache short.cache >/dev/null 2>stderr
expect_match 'short.cache: .*cut short' stderr

# A host leaves, a cable goes, another moves, and a node is renamed and given another LID.
for line in 'Unlink "S-0c42a10300010000"[2]' 'Unlink "S-0c42a10300010000"[10]' \
  'Unlink "S-0002c90300020000"[5]' 'Link "S-0002c90300040000"[5] "R-0002c90300007000"[1]'; do
  "$lab" console "$fabric" "$line" >/dev/null
done
"$lab" run "$fabric" --patch 1:0x10@4:0=6e657700 --patch 1:0x15@6:16=0063 -- \
  "$ibdiag" ibnetdiscover --cache after.cache >/dev/null
alike ibnetdiscover --diff before.cache
alike iblinkinfo --diff ours.cache
alike iblinkinfo -d --filterdownports before.cache
for order in "before after" "after before"; do
  read -r old new <<<"$order"
  files=(--diff "$old.cache" --load-cache "$new.cache")
  for checks in sw,ca,router,port ca sw,port,lid ca,lid ca,nodedesc sw,port,nodedesc; do
    alike ibnetdiscover "${files[@]}" --diffcheck "$checks"
  done
  for checks in port state port,lid port,nodedesc; do
    alike iblinkinfo -l "${files[@]}" --diffcheck "$checks"
  done
  alike iblinkinfo "${files[@]}" --switches-only
done
echo "cache files, comparisons and discovery under faults agree with rdma-core"
