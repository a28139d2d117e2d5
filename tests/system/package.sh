#!/bin/bash
# The Debian package installs beside infiniband-diags, works, and leaves nothing behind.
# It installs into this system, so it needs root, and ibdiag must not be installed already.
# packages: infiniband-diags man-db groff-base
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
dpkg -s infiniband-diags >/dev/null
if dpkg -s ibdiag &>/dev/null; then fail "ibdiag is installed already"; fi
had_group=$(getent group ibdiag || true)
remove() {
  dpkg --purge ibdiag &>/dev/null
  if [ -z "$had_group" ] && getent group ibdiag >/dev/null; then groupdel ibdiag; fi
}
trap 'remove; clean_up' EXIT

package=$(DPKG_DEB_COMPRESSOR_TYPE=none "$root/dist/deb/build" "$ibdiag" "$scratch")
# dpkg refuses a file that another package has. Containers are often told to leave manuals out.
dpkg --path-include='*' --install "$package"
[ -z "$(dpkg --verify ibdiag)" ] || fail "$(dpkg --verify ibdiag)"
dpkg -L ibdiag >"$scratch/files"
for file in ibping@.service ibsysstat@.service 70-ibdiag.rules examples/ibdiag.rules.yml examples/ibdiag-node-check completions/smpquery _ibdiag smpquery.fish; do
  expect_match "/$file\$" "$scratch/files"
done
getent group ibdiag >/dev/null || fail "the group was not made"

echo "Every unit is restarted by an upgrade, and stopped by a removal"
for unit in "$root"/dist/systemd/*; do
  for script in postinst prerm; do
    expect_match "systemctl .*'$(basename "$unit" .service)" "$(dpkg-query --control-path ibdiag "$script")"
  done
done

echo "Every page is free of faults, and those that the units name exist"
for page in /usr/share/man/man8/ibdiag*.8.gz; do
  warnings=$(zcat "$page" | groff -k -man -Tutf8 -ww -z 2>&1)
  [ -z "$warnings" ] || fail "$page: $warnings"
done
for name in ibdiag $(sed -n 's/^Documentation=man:\(.*\)(8)/\1/p' /usr/lib/systemd/system/ib{ping,sysstat}@.service); do
  man 8 "$name" >"$scratch/page"
  for heading in DESCRIPTION EXAMPLES 'EXIT STATUS'; do expect_match "^$heading" "$scratch/page"; done
done

echo "Switching over, and back"
PATH=$scratch/sbin:$PATH
[ "$(command -v smpquery)" = /usr/sbin/smpquery ] || fail "the package took over smpquery"
ibdiag install "$scratch/sbin"
for theirs in $(dpkg -L infiniband-diags | grep '^/usr/sbin/.'); do
  [ "$(realpath "$(command -v "${theirs##*/}")")" = /usr/bin/ibdiag ] || fail "no link for $theirs"
done
smpquery --demo nodedesc 3 >"$scratch/out"
expect_match node00003 "$scratch/out"
ibdiag install --uninstall "$scratch/sbin"
hash -r
[ "$(command -v smpquery)" = /usr/sbin/smpquery ] || fail "smpquery did not come back"

remove
while read -r file; do
  [ -d "$file" ] || { [ ! -e "$file" ] && [ ! -L "$file" ]; } || fail "$file was left behind"
done <"$scratch/files"
