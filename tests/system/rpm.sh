#!/bin/bash
# The RPM has the files of the Debian package, at Red Hat's paths, and the same scripts.
# systemd.sh installs it.
# packages: cpio rpm
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
cd "$scratch"
query() { rpm --dbpath "$scratch/db" --query --package "$package" "$@"; }

echo "The documented command builds it, in a clone whose cargo hands over the program under test"
mkdir clone bin
cp -a "$root"/{Cargo.toml,LICENSE-*,dist,docs,man} clone
cat >bin/cargo <<CARGO
#!/bin/sh
[ "\$1" = build ] && [ -f Cargo.toml ] && install -D "$ibdiag" target/release/ibdiag
CARGO
chmod +x bin/cargo
(cd clone && HOME=$scratch PATH=$scratch/bin:$PATH bash -ec "$(grep -m 1 '^rpmbuild ' docs/install.md)") &>log ||
  fail "$(cat log)"
if grep '^warning' log; then fail "rpmbuild warns"; fi
package=$(echo "$scratch"/rpmbuild/RPMS/*/*.rpm)
[ "$(query --queryformat '%{NAME} %{VERSION}')" = "$("$ibdiag" --version | cut -d' ' -f1,2)" ] || fail "$(query)"
[ "$(query --queryformat '%{LICENSE}')" = "$(sed -n 's/^license = "\(.*\)"/\1/p' clone/Cargo.toml)" ] || fail "another licence"

echo "Its files are the Debian package's, but for the licences and zsh's folder"
dpkg-deb --raw-extract "$(DPKG_DEB_COMPRESSOR_TYPE=none clone/dist/deb/build "$ibdiag" .)" deb
mkdir rpm
rpm2cpio "$package" | cpio --extract --make-directories --quiet --directory rpm
mv deb/usr/share/zsh/{vendor-completions,site-functions}
rm deb/usr/share/doc/ibdiag/copyright
install -Dm644 -t deb/usr/share/licenses/ibdiag "$root"/LICENSE-*
diff --recursive --no-dereference deb/usr rpm/usr
diff <(cd deb && find usr ! -type d -printf '%M root:root /%p\n' | sort) \
  <(query --queryformat '[%{FILEMODES:perms} %{FILEUSERNAME}:%{FILEGROUPNAME} %{FILENAMES}\n]' | grep -v ^d | sort)
diff <(query --licensefiles) <(printf '/usr/share/licenses/ibdiag/%s\n' LICENSE-BSD LICENSE-GPL2)

echo "It claims no folder of the system's"
query --queryformat '[%{FILEMODES:perms} %{FILENAMES}\n]' | grep ^d >folders
if grep -Ev ' /usr/share/((doc|licenses)/ibdiag|bash-completion|fish|zsh)' folders; then fail "it claims those above"; fi

echo "Its scriptlets are the Debian package's scripts"
for pair in POSTIN:postinst PREUN:prerm POSTUN:postrm; do
  diff --ignore-blank-lines <(query --queryformat "%{${pair%:*}}\n") "deb/DEBIAN/${pair#*:}"
done

echo "It needs the C library, and neither provides nor displaces another package"
query --requires >requirements
expect_match '^libc\.so\.6' requirements
if grep -Ev '^(lib[cm]\.so|ld-linux|rtld|rpmlib|/bin/sh$|shadow-utils$|findutils$)' requirements; then fail "it needs those above"; fi
if { query --provides && query --conflicts && query --obsoletes; } | grep -v '^ibdiag'; then fail "it names those above"; fi
