#!/bin/bash
# opensm-dump against OpenSM's own files, ibdmchk and `opensm -R file`; topology against slurmctld, PyYAML and dot.
# packages: ibutils graphviz slurmctld slurm-client python3-yaml
# shellcheck source=lib
source "$(dirname "$0")/lib"
home=${LAB_HOME:-/tmp/ibdiag-lab}/fabrics
ours() { "$lab" run "$fabric" -- "$ibdiag" "$@"; }

# sections PATTERN: each part of standard input that starts at a matching line, on one line, sorted.
sections() { awk -v start="$1" '$0 ~ start { print "" } NF { printf "%s|", $0 }' | sort -u; }

same_sections() {
  diff <(sections "$2" < "$home/$fabric/$1") <(sections "$2" < "$scratch/dump/$1") > /dev/null
}

# OpenSM prints its two reports after every sweep, among other things; this takes the last of each.
reports_match() {
  local out=$home/$fabric/opensm.out switches
  switches=$(grep -c '^dump_ucast_path' "$scratch/dump/path-distribution.txt")
  diff <(grep -E '^(dump_ucast_path|Port : | [0-9]{3} : )' "$out" | tac | awk -v n="$switches" 'n > 0; /^dump_/ { n-- }' | tac | sections ^dump_) \
    <(sections ^dump_ < "$scratch/dump/path-distribution.txt") &&
    diff <(tac "$out" | sed '/^=====/q' | grep -E ' : |^-----|^=====' | sort) <(grep . "$scratch/dump/node-report.txt" | sort)
}

compare_with_opensm() {
  fabric_up "$@"
  # A port at each end of the fabric joins a group, so that there is a multicast tree to dump.
  ours ibnetdiscover -p | awk '/^CA/ { print $4 }' | sed -n '1p;$p' > "$scratch/members"
  ours mcm_rereg_test "$scratch/members" 2> /dev/null
  eventually test -s "$home/$fabric/opensm.mcfdbs"
  multicast_matches() { ours opensm-dump "$scratch/dump" > /dev/null && same_sections opensm.mcfdbs ^Switch; }
  eventually multicast_matches
  same_sections opensm-subnet.lst . || fail "opensm-subnet.lst differs on $1"
  same_sections opensm-lfts.dump ^Unicast || fail "opensm-lfts.dump differs on $1"
  same_sections opensm.fdbs ^dump_ || fail "opensm.fdbs differs on $1"
  same_sections opensm-lid-matrix.dump ^Switch || fail "opensm-lid-matrix.dump differs on $1"
  reports_match || fail "a report differs on $1"
}

"$lab" tree 60 --radix 8 > "$scratch/tree.topo"
compare_with_opensm "$cases/mixed.topo" -- -D 0x4f
compare_with_opensm "$cases/ring.topo" -- -D 0x4f -l 1
compare_with_opensm "$scratch/tree.topo" -- -D 0x4f

# Debian's ibdmchk crashes as it exits, on OpenSM's own files too, so its report is what counts.
(cd "$scratch/dump" && stdbuf -oL ibdmchk -s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs > ../ibdmchk.txt 2>&1) 2> /dev/null || true
expect_match "Scanned:$((60 * 59)) CA to CA paths" "$scratch/ibdmchk.txt"
if grep -- '^-E-' "$scratch/ibdmchk.txt"; then fail "ibdmchk found fault with the files"; fi

for format in slurm slurm-yaml dot svg; do ours topology --format $format > "$scratch/topology.$format"; done
dot -Tsvg "$scratch/topology.dot" > "$scratch/drawn.svg"
[ "$(grep -c 'class="edge"' "$scratch/drawn.svg")" = $(($(grep -c '^\[' "$scratch/tree.topo") / 2)) ] || fail "dot drew other cables"
python3 -c 'import sys, xml.dom.minidom as dom; dom.parse(sys.argv[1])' "$scratch/topology.svg"

# Routes that OpenSM would not choose by default, so that loading them shows.
fabric_up "$scratch/tree.topo" -- --scatter-ports 7
ours opensm-dump "$scratch/scattered" > /dev/null
if cmp -s "$scratch"/{dump,scattered}/opensm-lfts.dump; then fail "scattering changed no route"; fi
fabric_up "$scratch/tree.topo" -- -R file -U "$scratch/scattered/opensm-lfts.dump"
ours opensm-dump "$scratch/loaded" > /dev/null
cmp "$scratch"/{scattered,loaded}/opensm-lfts.dump || fail "OpenSM did not load our routes"

# slurm_accepts FILE HOSTS
slurm_accepts() {
  local etc port
  etc=$(mktemp -d -p "$scratch")
  port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
  cp "$1" "$etc/topology.conf"
  {
    printf '%s\n' ClusterName=lab "SlurmctldHost=$(hostname -s)(127.0.0.1)" "SlurmctldPort=$port" AuthType=auth/none CredType=cred/none \
      "SlurmUser=$(id -un)" "StateSaveLocation=$etc" "SlurmctldPidFile=$etc/pid" MailProg=/bin/true TopologyPlugin=topology/tree \
      CommunicationParameters=NoCtldInAddrAny ProctrackType=proctrack/pgid "PartitionName=all Nodes=ALL"
    for host in $(python3 -c 'import json, sys; print(*(host for switch in json.load(sys.stdin)["switches"] for host in switch["hosts"]))' < "$2"); do
      echo "NodeName=$host NodeAddr=127.0.0.1 State=FUTURE"
    done
  } > "$etc/slurm.conf"
  export SLURM_CONF=$etc/slurm.conf
  spawn slurmctld -D -c > "$etc/log" 2>&1
  eventually scontrol ping > /dev/null 2>&1
  scontrol show topology > "$etc/shown"
  kill "$pid"
  if grep -iE '(warning|error|fatal).*(topo|switch)|(topo|switch).*(warning|error|fatal)' "$etc/log"; then fail "slurmctld complained of $1"; fi
  while read -r switch members; do
    grep "^$switch " "$etc/shown" | tr ' ' '\n' | grep -qxF "${members%% #*}" || fail "Slurm sees $switch otherwise: $(cat "$etc/shown")"
  done < <(grep ^SwitchName "$1")
}

# same_in_yaml CONF YAML. Debian's Slurm is too old to read the second, so a YAML parser does.
same_in_yaml() {
  /usr/bin/python3 - "$@" << 'END' || fail "$2 does not say what $1 says: $(cat "$2")"
import re, sys, yaml
conf, document = (open(path, encoding="utf-8").read() for path in sys.argv[1:])
keys = {"Nodes": "nodes", "Switches": "children"}
lines = re.findall(r"^SwitchName=(\S+) (\w+)=(\S+)", conf, re.M)
switches = [{"switch": name, keys[key]: members} for name, key, members in lines]
assert switches and yaml.safe_load(document) == [{"topology": "infiniband", "cluster_default": True, "tree": {"switches": switches}}]
assert re.findall("^#.*", conf, re.M)[1:] == re.findall("^#.*", document, re.M)[1:]
END
}

same_in_yaml "$scratch"/topology.{slurm,slurm-yaml}
# Names that YAML would take for numbers, a truth value, nothing or a sequence; and a note that it could choke on.
sed -e 's/"node\([12]\) mlx5_0"/"00\1 mlx5_0"/; s/"node3 /"null /; s/"node4 /"1e3 /; s/"node5 /"\xef\xbf\xbf: [ /' \
  -e 's/"ring1"/"no"/; s/"ring2"/"0x10"/; s/"ring3"/"1.5"/; s/"ring4"/"-"/' "$cases/ring.topo" > "$scratch/odd.topo"

ours topology --format slurm --json > "$scratch/tree.json"
slurm_accepts "$scratch/topology.slurm" "$scratch/tree.json"
for file in "$cases"/{ring,mixed}.topo "$scratch/odd.topo"; do
  "$ibdiag" --fabric "$file" topology --format slurm > "$scratch/saved.conf"
  "$ibdiag" --fabric "$file" topology --format slurm-yaml > "$scratch/saved.yaml"
  "$ibdiag" --fabric "$file" topology --format slurm --json > "$scratch/saved.json"
  slurm_accepts "$scratch/saved.conf" "$scratch/saved.json"
  same_in_yaml "$scratch"/saved.{conf,yaml}
done
