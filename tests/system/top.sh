#!/bin/bash
# Drives `top` in a real terminal, and checks that each way of ending leaves that as it was.
# packages: tmux
# shellcheck source=tests/system/lib
. "$(dirname "$0")/lib"

terminal() {
  tmux -u -f /dev/null -S "$scratch/tmux" "$@"
}
trap 'terminal kill-server 2>/dev/null || true; clean_up' EXIT

# shows PATTERN [LINE]: whether the screen, or that line of it, matches.
shows() {
  terminal capture-pane -p | sed -n "${2:-1,\$}p" >"$scratch/screen"
  grep -Eq -- "$1" "$scratch/screen"
}

# start: runs top, noting its process id and the terminal's settings before and after.
start() {
  rm -f "$scratch"/{pid,status}
  terminal new-session -d -x 100 -y 30 "cd '$scratch'; stty -g >before
    sh -c 'echo \$\$ >pid; exec \"\$0\" top --demo --interval 0.2' '$ibdiag'; status=\$?
    stty -g >after; echo \$status >status; exec cat"
  eventually shows '^leaf001/8 +node00008/mlx5_0 +4xHDR .* 9[0-9]%' 4
}

expect_restored() {
  eventually test -s "$scratch/status"
  expect_match '^0$' "$scratch/status"
  cmp "$scratch/before" "$scratch/after" || fail "the terminal's settings have changed"
  [ "$(terminal display-message -p '#{alternate_on} #{cursor_flag}')" = "0 1" ] ||
    fail "the screen or the cursor was not restored"
  terminal kill-session
  eventually is_gone "$(cat "$scratch/pid")"
}

has_ended() {
  ! terminal has-session 2>/dev/null
}

is_gone() {
  [ ! -e "/proc/$1/exe" ] && has_ended
}

echo "It sorts, filters and opens a switch"
start
shows 'q quit .*/ filter .*Enter open' || fail "the keys are not shown"
terminal send-keys e
eventually shows '^leaf003/5 .* \+[0-9]+' 4
terminal send-keys b
eventually shows '^leaf003/5 .* 3e-13' 4
terminal send-keys / s p i n e 0 0 2 Enter
eventually shows '^spine002/' 4
terminal send-keys Enter
eventually shows 'Switch spine002' 1
eventually shows '^1 +leaf001/39 .*(▁|▂|▃|▄){3}'
terminal resize-window -x 30 -y 5
terminal resize-window -x 120 -y 40
terminal send-keys Escape
eventually shows 'Filter: spine002' 2
terminal send-keys q
expect_restored

echo "It keeps to a host list, and says what a filter does not find"
terminal new-session -d -x 120 -y 30 "'$ibdiag' top --demo --interval 0.2 --sort name --hosts 'node[00016-00017],gpu7'"
eventually shows '^leaf002/5 +node00016/mlx5_0 +4xHDR' 4
shows '^leaf002/6 .*/mlx5_0 \(no answer\)' 5 || fail "the hung host is not shown: $(cat "$scratch/screen")"
shows '^$' 6 || fail "another link is shown: $(cat "$scratch/screen")"
shows 'Nothing matches gpu7' 2 || fail "the unknown host is not mentioned"
terminal send-keys / n o d e 0 0 0 0 1
eventually shows 'No link matches the filter "node00001"' 4
terminal send-keys Escape
eventually shows '^leaf002/5 ' 4
terminal send-keys q
eventually has_ended

echo "It restores the terminal however it ends"
start
terminal send-keys C-c
expect_restored
for signal in TERM INT HUP QUIT USR1 ALRM; do
  start
  kill -s "$signal" "$(cat "$scratch/pid")"
  expect_restored
done

echo "It ends with its terminal"
start
terminal kill-server
eventually is_gone "$(cat "$scratch/pid")"
