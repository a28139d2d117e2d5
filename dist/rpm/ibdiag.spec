# Built from a clone, in its top folder:
#
#   rpmbuild -bb --define "_sourcedir $PWD" dist/rpm/ibdiag.spec
#
# With --define "binary /PATH/OF/ibdiag" it packs that program instead of compiling one.

# Cargo has stripped the program, and `stage` compresses the manual.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none

Name:           ibdiag
Version:        %(sed -n 's/^version = "\(.*\)"/\1/p' "%{_sourcedir}/Cargo.toml")
Release:        1%{?dist}
Summary:        InfiniBand diagnostics
License:        BSD-2-Clause OR GPL-2.0-only
# For groupadd, where there is no systemd-sysusers.
Requires(post): shadow-utils
Requires(postun): findutils

%description
One program with every command of infiniband-diags, and with health checks,
snapshots and monitoring. It can be installed beside infiniband-diags:
"ibdiag install /usr/local/sbin" switches the commands over.

%build
%if %{undefined binary}
%global binary %{_sourcedir}/target/release/ibdiag
# Cargo is no BuildRequires, since it often comes from rustup.
cd "%{_sourcedir}"
cargo build --locked --release --target-dir target
%endif

%install
"%{_sourcedir}/dist/package/stage" rpm "%{binary}" "%{buildroot}"

%post
%include %{_sourcedir}/dist/package/postinst

%preun
%include %{_sourcedir}/dist/package/prerm

%postun
%include %{_sourcedir}/dist/package/postrm

%files
%license /usr/share/licenses/ibdiag
%doc /usr/share/doc/ibdiag
/usr/bin/ibdiag
/usr/lib/systemd/system/*
/usr/lib/sysusers.d/*
/usr/lib/udev/rules.d/*
/usr/share/man/man8/*
# With their folders, since the shells may not be installed.
/usr/share/bash-completion
/usr/share/fish
/usr/share/zsh
