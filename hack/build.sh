#!/bin/sh
# Usage: build.sh DIR LDFLAGS PACKAGE...
#
# Builds the programs into DIR and counts the packages as they compile, because
# a first build is otherwise silent for minutes. Prints nothing if all is current.
set -eu

dir=$1
ldflags=$2
shift 2

# A terminal gets one line that is rewritten; a log gets every hundredth count.
report() {
	if [ -t 1 ]; then
		printf '\r\033[KBuilding: %d/%d packages, %.40s' "$count" "$total" "$1"
	elif [ "$count" -eq 1 ] || [ $((count % 100)) -eq 0 ]; then
		echo "Building: $count/$total packages"
	fi
}

erase() {
	if [ -t 1 ]; then printf '\r\033[K'; fi
}

count_stale() {
	# shellcheck disable=SC2046 # One word a package.
	set -- $(go list -e -deps -f '{{if .Stale}}x{{end}}' "$@")
	echo $#
}

# follow reads the output of go build -v, then a line with its exit status,
# which it returns: sh has no pipefail.
follow() {
	count=0
	total=0
	while IFS= read -r line; do
		case $line in
		"exit "*)
			erase
			if [ "$line" = "exit 0" ] && [ "$count" -gt 0 ]; then echo "Built the programs in $dir"; fi
			return "${line#exit }"
			;;
		"" | *[[:space:]]*)
			erase
			printf '%s\n' "$line" >&2
			;;
		*)
			# Counted only once there is work, to keep a warm build quick. The
			# compiler runs on meanwhile, so the total may fall a little short.
			if [ "$count" -eq 0 ]; then total=$(count_stale "$@"); fi
			count=$((count + 1))
			if [ "$count" -gt "$total" ]; then total=$count; fi
			report "$line"
			;;
		esac
	done
	return 1
}

{
	status=0
	go build -v -ldflags "$ldflags" -o "$dir/" "$@" 2>&1 || status=$?
	echo "exit $status"
} | follow "$@"
