#!/bin/bash
# Under a real systemd and udev: the services from boot to removal, the exporter's keys, and
# installing, upgrading and removing both packages. support/systemd-guest has the steps.
# packages: binutils busybox-static cpio debootstrap gcc infiniband-diags iproute2 libc6-dev qemu-system-x86 rpm xz-utils
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
cd "$scratch"
mkdir test

strip -o ibdiag "$ibdiag"
mv "$(DPKG_DEB_COMPRESSOR_TYPE=none "$root/dist/deb/build" ibdiag)" test/ibdiag.deb
for release in 1 2; do
  rpmbuild --quiet -bb "$root/dist/rpm/ibdiag.spec" --define "_sourcedir $root" --define "binary $PWD/ibdiag" \
    --define "_topdir $PWD/$release" --define "dist .$release" --define '_binary_payload w0.gzdio'
  mv "$release"/RPMS/*/*.rpm "test/$release.rpm"
done
ln -s "$root/tests/system/lib" "$root/tests/system/support/systemd-guest" "$root/docs/services.md" test
ln -s /usr/lib/rpm test/rpm
"$root/tests/lab/kernel/boot-systemd" systemd-guest test "$(command -v rpm)" /usr/sbin/ibping
