#!/bin/bash
# Fabrics with keys, and local ports that need another P_Key index or a global route header.
# packages: jq
# shellcheck source=lib
source "$(dirname "$0")/lib"
keys=$scratch/keys
out=$scratch/out

fabric_up "$cases/mixed.topo"
eventually test -s "${LAB_HOME:-/tmp/ibdiag-lab}/fabrics/$fabric/neighbors"
"$lab" keys "$fabric" "$keys"
echo "keys_dir=$keys" > "$scratch/conf"
registers=(--registers "$cases/mixed.registers")

# With their keys, commands print on a guarded fabric what they print on an open one.
while read -ra command; do
  "$lab" run "$fabric" "${registers[@]}" -- "$ibdiag" "${command[@]}" | grep -v 'generated on' > "$scratch/open"
  for option in --keys="$keys" --config="$scratch/conf"; do
    run_gently --keys "${registers[@]}" -- "$ibdiag" "${command[@]}" "$option" > "$out"
    grep -v 'generated on' "$out" | cmp - "$scratch/open" || fail "${command[*]} $option"
  done
done << 'COMMANDS'
ibnetdiscover
iblinkinfo
dump_fts
ibtracert 1 22
ibqueryerrors --skip-sl -c
smpquery nodeinfo 20
smpquery -D switchinfo 0,1
smpquery -c nodedesc 20 0,9
smpquery nodedesc node002
vendstat -N 20
sminfo --dry-run 1 3
topology --format dot
COMMANDS

run_gently --keys "${registers[@]}" -- "$ibdiag" check --keys "$keys" --interval 0 --json > "$out" || true
[ "$(jq -c '[.findings[] | select(.check == "unresponsive")]' "$out")" = '[]' ] || fail "$(cat "$out")"
run_gently --keys -- "$ibdiag" exporter --keys "$keys" --output - > "$out"
expect_match '_unreachable_nodes 0$' "$out"
run_gently --keys -- "$ibdiag" ibportstate --keys "$keys" 20 1 mtu 4 > "$out"

# No key is stored.
run_gently --keys "${registers[@]}" -- "$ibdiag" snapshot --full --keys "$keys" --pcap "$scratch/pcap" "$scratch/snapshot"
awk 'NF { print substr($2, 3) }' "$keys"/guid2?*key > "$scratch/secrets"
for file in pcap snapshot; do
  zcat -f "$scratch/$file" | od -An -v -tx1 | tr -d ' \n' > "$out"
  ! grep -qFf "$scratch/secrets" "$out" || fail "a key is in the $file"
done

# Without them, one key is tried at the local port, and the message says what to do.
expect_status 3 "$lab" run "$fabric" --keys --log "$scratch/log" -- "$ibdiag" check 2> "$out"
expect_match 'give --keys' "$out"

# A running exporter follows files that are replaced.
mkdir "$scratch/later"
cp "$keys"/{guid2lid,neighbors} "$scratch/later"
sed 's/ 0x.*/ 0x1/' "$keys/guid2mkey" > "$scratch/later/guid2mkey"
spawn "$lab" run "$fabric" --keys -- "$ibdiag" exporter --keys "$scratch/later" --listen 127.0.0.1:0 --interval 0.2 --json > "$out" 2> /dev/null
eventually grep -q '"error"' "$out"
cp "$keys/guid2mkey" "$scratch/new" && mv "$scratch/new" "$scratch/later/guid2mkey"
eventually grep -q '"unreachable_nodes":0' "$out"
kill "$pid"

# A configuration that cannot be read is not passed over in silence.
echo m_key=1 > "$scratch/secret.conf"
chmod 600 "$scratch/secret.conf"
chmod 755 "$scratch"
cp "$ibdiag" "$scratch/ibdiag"
setpriv --reuid=65534 "$scratch/ibdiag" --demo exporter -z "$scratch/secret.conf" --output - 2> "$out" > /dev/null
expect_match 'secret.conf: Permission denied' "$out"

# indexes_used PKEYS... -- COMMAND...: the P_Key indexes of its GMPs, on a port with that table.
indexes_used() {
  local files=() sys
  while [ "$1" != -- ]; do files+=("pkeys/${#files[@]}=$1") && shift; done
  sys=$(mktemp -d -p "$scratch")
  "$root/tests/system/support/add-port" "$sys" mlx5_0 1 gids/0=fe80:0000:0000:0000:b859:9f03:0000:1001 "${files[@]}"
  run_gently --sysfs "$sys" --log "$sys/log" -- "$ibdiag" "${@:2}" > /dev/null 2>&1
  grep -E 'class=0[34]' "$sys/log" | grep -o 'pkey=[0-9]*' | sort -u | xargs
}
[ "$(indexes_used 0x8001 0x7fff 0xffff -- exporter --output -)" = pkey=2 ] || fail "not the full member's P_Key"
[ "$(indexes_used 0x8001 0x7fff -- find node001)" = pkey=1 ] || fail "not the limited member's P_Key"
[ "$(indexes_used 0x8001 0x7fff -- find -Y 0 node001)" = pkey=0 ] || fail "-Y is not obeyed"
[ "$(indexes_used 0x8001 0xffff -- perfquery 20 1)" = pkey=0 ] || fail "a legacy command left index 0"

run_gently --require-grh -- "$ibdiag" perfquery > "$out"
expect_match '^# Port counters: Lid 1 port 1' "$out"
run_gently --require-grh -- "$ibdiag" saquery -O 20 > "$out"
expect_match leaf1 "$out"
expect_status 255 "$lab" run "$fabric" --require-grh -- "$ibdiag" perfquery 20 1 > "$out" 2>&1
expect_match 'requires a global route header' "$out"

# An XDR fabric answers no SMP by LID.
for line in 'smpquery switchinfo 22' 'ibroute 20' 'ibtracert 1 22' 'ibportstate 20 9' 'ibaddr'; do
  read -ra command <<< "$line"
  "$lab" run "$fabric" -- "$ibdiag" "${command[@]}" > "$scratch/open"
  run_gently --no-lid-smps --keys -- "$ibdiag" "${command[@]}" --keys "$keys" 2> /dev/null | cmp - "$scratch/open" || fail "$line"
done
