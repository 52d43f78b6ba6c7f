# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Bash completion for kfi(8). It never runs kfi, which would load modules.

# _kfi_offer WORD...: those that continue $cur. Not compgen -W, which expands its words.
_kfi_offer() {
	local word

	for word; do
		[[ $word != "$cur"* ]] || COMPREPLY+=("$word")
	done
}

# _kfi_offer_files PREFIX PATH...: the last part of each path that exists, after PREFIX.
_kfi_offer_files() {
	local path

	for path in "${@:2}"; do
		[[ ! -e $path ]] || _kfi_offer "$1${path##*/}"
	done
}

# _kfi_offer_paths START
_kfi_offer_paths() {
	compopt -o filenames 2>/dev/null || true
	mapfile -t COMPREPLY < <(compgen -f -- "$1")
}

_kfi_offer_addresses() {
	local address

	while read -r _ _ _ address _; do
		[[ $address == fe80:* ]] || _kfi_offer "${address%/*}"
	done < <(ip -oneline address show 2>/dev/null)
}

# Those that are installed, but for rdm, which makes no connections.
_kfi_offer_providers() {
	local alias

	while read -r _ alias _; do
		[[ $alias == *-rdm ]] || _kfi_offer "${alias#kfi-provider-}"
	done < <(grep -s '^alias kfi-provider-' "/lib/modules/$(uname -r)/modules.alias" | sort)
}

# _kfi_offer_value OPTION
_kfi_offer_value() {
	case $1 in
	--provider) _kfi_offer_providers ;;
	--listen | --add-listen | --remove-listen) _kfi_offer_addresses ;;
	--inline-size) _kfi_offer auto ;;
	--key) _kfi_offer_paths "$cur" ;;
	--device) _kfi_offer_paths "${cur:-/dev/}" ;;
	--export) _kfi_offer_files '' /sys/kernel/config/kfi_blk/exports/* ;;
	--disk) _kfi_offer_files /dev/ /sys/block/kfiblk* ;;
	--near)
		_kfi_offer_files '' /sys/bus/pci/devices/* /sys/devices/system/node/node[0-9]*
		;;
	esac
}

# Offers what may follow $words, the arguments so far that are not options.
_kfi_offer_argument() {
	case ${words[*]} in
	'') _kfi_offer info stat addresses key blk help ;;
	stat | 'stat '*) _kfi_offer devices peers mr connections disks ;;
	addresses) _kfi_offer set clear ;;
	'addresses set'*) _kfi_offer_addresses ;;
	key) _kfi_offer generate add remove list ;;
	'key generate' | 'key add' | 'key remove') _kfi_offer_paths "$cur" ;;
	blk)
		_kfi_offer export attach list set hosts evict admit rescan salvage detach unexport \
			save restore clear
		;;
	'blk save' | 'blk restore') _kfi_offer_paths "$cur" ;;
	'blk detach' | 'blk salvage') _kfi_offer_value --disk ;;
	'blk unexport' | 'blk hosts' | 'blk evict' | 'blk admit') _kfi_offer_value --export ;;
	'blk export '*) ((${#words[@]} != 3)) || _kfi_offer_paths "${cur:-/dev/}" ;;
	esac
}

_kfi_offer_option() {
	_kfi_offer --json --help
	case ${words[*]:0:2} in
	stat | 'stat '*) _kfi_offer --interval --count --near --prometheus ;;
	'key add' | 'key remove') _kfi_offer --export --disk ;;
	'blk export')
		_kfi_offer --listen --allow --key --tls --read-only --isolate --insecure --provider \
			--serial --max-connections --max-memory --window --keepalive-ms --tos \
			--keep-trying
		;;
	'blk attach')
		_kfi_offer --provider --give-up --near --queues --poll-queues --depth --window \
			--inline-size --keepalive-ms --key --tls --forwarded --read-only --tos \
			--keep-trying
		;;
	'blk set')
		_kfi_offer --export --disk --{add,remove}-{listen,allow,path} --device --give-up \
			--keepalive-ms --tos --keep-trying
		;;
	'blk detach') _kfi_offer --force ;;
	'blk restore') _kfi_offer --exports --attachments --wait ;;
	'blk clear') _kfi_offer --exports --attachments --force ;;
	esac
}

_kfi() {
	local line=${COMP_LINE:0:COMP_POINT} cur typed word option='' words=() head

	# Not COMP_WORDS, which has addresses in pieces.
	cur=${line##*[[:space:]]}
	read -ra typed <<<"${line%"$cur"}"
	for word in "${typed[@]:1}"; do
		if [[ $option ]]; then
			option=
			continue
		fi
		case $word in
		-[jh] | --json | --help | --prometheus | --read-only | --isolate | --insecure) ;;
		--keep-trying | --exports | --attachments | --wait) ;;
		--force | --forwarded | --tls | --*=* | -[ic]?*) ;;
		-*) option=$word ;;
		*) words+=("$word") ;;
		esac
	done
	if [[ ! $option && $cur == --*=* ]]; then
		option=${cur%%=*} cur=${cur#*=}
	fi

	COMPREPLY=()
	if [[ $option ]]; then
		_kfi_offer_value "$option"
	elif [[ $cur == -* ]]; then
		_kfi_offer_option
	else
		_kfi_offer_argument
	fi

	# Bash replaces only what follows the last colon.
	if [[ $cur == *:* && $COMP_WORDBREAKS == *:* ]]; then
		head=${cur%"${cur##*:}"}
		COMPREPLY=("${COMPREPLY[@]#"$head"}")
	fi
}

complete -F _kfi kfi
