# shellcheck shell=bash
# Sourced by the scripts that must work on a fresh Debian machine. It enters the top of the
# checkout, and offers functions that install what is lacking.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:/usr/sbin:/sbin

die() {
    echo "$0: $*" >&2
    exit 1
}

# Prints a heading, with the time since the script began.
step() {
    printf '\n== [%d:%02d] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*"
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    else
        command -v sudo >/dev/null || die "there is no sudo; as root, run: $*"
        sudo "$@"
    fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

# Updates apt's lists, once. One unreachable source is no reason to stop.
update_package_lists() {
    [ -n "${lists_are_fresh-}" ] || apt_get update || true
    export lists_are_fresh=1
}

is_installed() {
    # shellcheck disable=SC2016 # dpkg-query expands this.
    [[ $(dpkg-query -W -f ' ${db:Status-Status}' "$1" 2>/dev/null) == *' installed'* ]]
}

need_packages() {
    command -v apt-get >/dev/null || die "this script is for Debian, where it installs: $*"
    local package missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    step "Installing ${missing[*]}"
    update_package_lists
    apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs a package for its program, and keeps the package's service of the same name from running.
need_without_service() {
    ! is_installed "$1" || return 0
    need_packages "$1"
    [ ! -d /run/systemd/system ] || as_root systemctl disable --quiet --now "$1"
}

need_simulator() {
    if ! is_installed opensm && compgen -G '/sys/class/infiniband/*' >/dev/null; then
        die "this host has RDMA devices, and installing Debian's opensm starts a subnet manager on" \
            "its ports. Run 'systemctl mask opensm && apt-get install opensm' as root, then try again."
    fi
    need_packages ibsim-utils libumad2sim0 infiniband-diags gcc libc6-dev util-linux
    need_without_service opensm
}

# The default verbs binding is built with a libclang as new as that of current distributions.
# rdma-sys needs one older than 16, so prefix its builds with `on_old_libclang`.
need_verbs() {
    need_packages libclang-19-dev libclang-14-dev cmake make g++ libibverbs-dev librdmacm-dev pkg-config
    export LIBCLANG_PATH=/usr/lib/llvm-19/lib
}

on_old_libclang() {
    LIBCLANG_PATH=/usr/lib/llvm-14/lib "$@"
}

oldest_rust() {
    sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml
}

# Debian 12's `cargo` is too old for this project, and its `cargo-web` is not.
need_rust() {
    local wanted found
    wanted=$(oldest_rust)
    command -v cargo >/dev/null || {
        update_package_lists
        if apt-cache show cargo-web >/dev/null 2>&1; then
            need_packages cargo-web ca-certificates
        else
            need_packages cargo ca-certificates
        fi
    }
    found=$(cargo --version | cut -d ' ' -f 2) || true
    printf '%s\n' "$wanted" "$found" | sort -C -V ||
        die "Rust $wanted or later is needed, and cargo is ${found:-not working}." \
            "Run 'rustup default stable && rustup update' (https://rustup.rs)," \
            "or on Debian 12 'apt-get install cargo-web'."
}

# usage: need_target TRIPLE
# Lets cargo build for another platform. Where rustup cannot add its standard library, the rest of
# the script uses conda-forge's Rust, which has the library for Arm and compiles that for Windows.
need_target() {
    has_target() { [ -d "$(rustc --print target-libdir --target "$1")" ]; }
    ! has_target "$1" || return 0
    step "Installing Rust's standard library for $1"
    ! rustup target add "$1" 2>/dev/null || return 0
    command -v micromamba >/dev/null || die "building for $1 needs rustup or micromamba"
    local version=1.94.0
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/ib-tests/rust-$version
    [ -x "$prefix/bin/cargo" ] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge \
        {rust,rust-src,rust-std-aarch64-unknown-linux-gnu}="$version"
    PATH=$prefix/bin:$PATH
    has_target "$1" || export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
}

target_folder() {
    cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}
