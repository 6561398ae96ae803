# shellcheck shell=bash
# Shared by the scripts in tools/ and .ci/.

# For programs that are not packaged. Not under root's home, which the servers' user can't read.
cache=/var/cache/pg_bloom-ci
((EUID == 0)) || cache=${XDG_CACHE_HOME:-$HOME/.cache}/pg_bloom-ci

die() {
	echo "error: $*" >&2
	exit 1
}

# quietly CMD...: shows the output only if the command fails.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	echo "$output" >&2
	return 1
}

# conda NAME PACKAGE: installs it in the cache, unless an earlier run finished that.
conda() {
	[[ ! -e $cache/$1/.complete ]] || return 0
	echo "Installing $2" >&2
	rm -rf "${cache:?}/$1"
	quietly micromamba create -y -p "$cache/$1" --override-channels -c conda-forge "$2" || return
	touch "$cache/$1/.complete"
}

# The major version of PG_CONFIG's installation, or nothing if there is none.
server_major() {
	"${PG_CONFIG:-pg_config}" --version 2>/dev/null | sed 's/[^0-9]*\([0-9]*\).*/\1/' || true
}

# The caller's PGHOST, PGSERVICE and the like must not lead to another server.
forget_libpq_settings() {
	local variable
	for variable in "${!PG@}"; do
		[[ $variable == PG_* ]] || unset "$variable"
	done
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# PostgreSQL refuses to run as root, so root hands its work to nobody.
as_server_user() {
	if ((EUID == 0)); then
		(
			# Stay in the working directory only if that user can reach it.
			local drop=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
			"${drop[@]}" test -x "$PWD" || cd /
			exec "${drop[@]}" "$@"
		)
	else
		"$@"
	fi
}

give_to_server_user() {
	((EUID != 0)) || chown -R "nobody:$(id -g nobody)" "$@"
}

# Sets $scratch to a new folder. It goes, with its servers, when the script ends.
make_scratch() {
	# Socket paths must be short, make can't take spaces, and root's own TMPDIR may
	# be closed to the server's user.
	local parent=${TMPDIR:-/tmp}
	[[ $parent =~ ^/[[:alnum:]/._-]{1,50}$ ]] && as_server_user test -x "$parent" ||
		parent=/tmp
	scratch=$(mktemp -d "${parent%/}/bloom.XXXXXX")
	trap remove_scratch EXIT
	chmod 755 "$scratch"
}

remove_scratch() {
	trap '' INT TERM HUP PIPE
	local pid_file pg_ctl
	pg_ctl=$("${PG_CONFIG:-pg_config}" --bindir)/pg_ctl
	find "$scratch" -name postmaster.pid 2>/dev/null | while read -r pid_file; do
		as_server_user "$pg_ctl" stop -m immediate -D "${pid_file%/*}" &>/dev/null || true
	done || true
	rm -rf "$scratch"
}

# copy_server PG_CONFIG ROOT: copies an installation to the same paths under ROOT
# and prints the copy's bindir. The programs find their files relative to
# themselves, and would follow a symbolic link back to the original.
copy_server() {
	local pg_config=$1 root=$2 bindir option dir program
	bindir=$("$pg_config" --bindir)
	mkdir -p "$root$bindir"
	# By name, because bindir may be all of /usr/bin.
	for program in "$bindir"/{postgres,initdb,psql,pgbench,pg_*} \
		"$bindir"/{create,drop}{db,user} "$bindir"/{vacuum,reindex,cluster}db; do
		[[ ! -e $program ]] || cp "$program" "$root$bindir" || return
	done
	for option in --pkglibdir --sharedir; do
		dir=$("$pg_config" $option)
		mkdir -p "$root$dir"
		cp -RP "$dir/." "$root$dir" || return
		# Conda's builds can't do that, but leave room after each path for a longer one.
		[[ $("$root$bindir/pg_config" $option) -ef $root$dir ]] ||
			perl -0777 -pi -e 'BEGIN { ($root, $dir) = splice @ARGV, 0, 2; $n = length $root }
				s/\Q$dir\E\0{$n}(?=\0)/$root$dir/g' "$root" "$dir" "$root$bindir"/*
		[[ $("$root$bindir/pg_config" $option) -ef $root$dir ]] ||
			die "the installation in $bindir is not relocatable"
	done
	dir=$("$pg_config" --includedir-server)
	mkdir -p "$root${dir%/*}"
	ln -s "$dir" "$root$dir"
	echo "$root$bindir"
}

# start_server BINDIR DIR [NAME=VALUE...]: starts a new cluster in DIR, with those
# variables in its environment, and points libpq at it.
start_server() {
	local bindir=$1 dir=$2
	shift 2
	# Only the folder's mode guards the socket: connections need no password.
	mkdir -m 700 "$dir"
	give_to_server_user "$dir"
	export PGHOST=$dir PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
	quietly as_server_user env LC_ALL=C "$bindir/initdb" -D "$dir/data" -U postgres \
		--auth=trust --encoding=UTF8 --no-locale --no-sync || return
	cat >>"$dir/data/postgresql.conf" <<-EOF
		listen_addresses = ''
		unix_socket_directories = '$dir'
		fsync = off
	EOF
	quietly as_server_user env LC_ALL=C "$@" "$bindir/pg_ctl" start -D "$dir/data" \
		-l "$dir/server.log" -o "${SERVER_OPTIONS:-}" </dev/null && return
	cat "$dir/server.log" >&2
	return 1
}

has_package() {
	[[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

apt_options=(-qq -y -o DPkg::Lock::Timeout=300 --no-install-recommends)

# Ubuntu's needrestart would restart every service whose libraries were upgraded.
apt_get() {
	as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
		apt-get "${apt_options[@]}" "$@" </dev/null >&2
}

# check_no_restart PACKAGE...: fails if installing them would stop a running server.
# A package such as postgresql-server-dev-15 can bring a newer postgresql-15 with it,
# and apt stops that version's clusters while it replaces their programs.
check_no_restart() {
	local plan clusters major name state status=0
	command -v pg_lsclusters >/dev/null || return 0
	plan=$(apt-get "${apt_options[@]}" --simulate install "$@") || return
	clusters=$(pg_lsclusters --no-header) || return
	while read -r major name _ state _; do
		if [[ $state == online* ]] && grep -qE "^(Inst|Remv) postgresql-${major}[ :]" <<<"$plan"; then
			echo "error: installing $* would also replace postgresql-$major," \
				"and so restart the running server $major/$name" >&2
			status=1
		fi
	done <<<"$clusters"
	((status == 0)) || echo "Nothing was installed. When a restart does no harm, run:" \
		"$(install_command "$@")" >&2
	return $status
}

# install_command PACKAGE...: what the user would type.
install_command() {
	if ((EUID != 0)) && command -v sudo >/dev/null; then
		echo "sudo apt-get update && sudo apt-get install $*"
	else
		echo "apt-get update && apt-get install $* # as root"
	fi
}

# apt_install PACKAGE...: installs the missing ones. It creates no system cluster,
# and restarts none.
apt_install() {
	local package missing=() status=0
	local setting=/etc/postgresql-common/createcluster.d/pg_bloom.conf
	for package; do
		has_package "$package" || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	apt_get update || return
	check_no_restart "${missing[@]}" || return
	echo "Installing ${missing[*]}" >&2
	if [[ " ${missing[*]} " =~ \ postgresql-[0-9]+\  ]]; then
		as_root mkdir -p "${setting%/*}"
		echo 'create_main_cluster = false' | as_root tee $setting >/dev/null
		apt_get install "${missing[@]}" || status=$?
		as_root rm -f $setting
		return $status
	fi
	apt_get install "${missing[@]}"
}
