# Completion for bash: of ctffs(1), and of the paths in a mount for the commands that read it.
# shellcheck shell=bash

_ctffs_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$cur")
}

# The last of a list of settings.
_ctffs_settings() {
	local last=${cur##*,}
	case $last in
	index=*)
		cur=${last#index=}
		compopt -o filenames
		_ctffs_offer -f -W none
		;;
	metadata=* | rules=* | maps=*)
		cur=${last#*=}
		compopt -o filenames
		_ctffs_offer -f
		;;
	sysroot=*)
		cur=${last#sysroot=}
		compopt -o filenames
		_ctffs_offer -d
		;;
	clock=*)
		cur=${last#clock=}
		_ctffs_offer -W 'utc local seconds'
		;;
	*=*) ;;
	*)
		local before=${cur%"$last"}
		cur=$last
		_ctffs_offer -P "${before##*=}" -W 'index= threads= cache= follow direct_io shift= clock=
			drift= sync metadata= rules= sysroot= maps= umask= uid= gid= noauto_unmount allow_other'
		[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
		;;
	esac
}

# Paths in the tree of a trace. Names come from the trace, so they are never expanded. The caller
# sets `trace` and `program`, or `mount`; `directory` is in the tree, and empty or ends in a slash.

# Time is limited because some answers need the index, which a large trace may not have yet.
_ctffs_cat() {
	if [[ ${mount-} ]]; then
		timeout 2 cat -- "$mount/$1"
	else
		timeout 2 "$program" cat "$trace" "$1"
	fi 2>/dev/null
}

# Directories end in a slash.
_ctffs_ls() {
	if [[ ${mount-} ]]; then
		timeout 2 ls -Ap --quoting-style=literal -- "$mount/$1"
	elif [[ /$1 == */@(ctf|ctf2|.ctffs)/* ]]; then
		timeout 2 "$program" ls "$trace" "$1"
	else
		timeout 2 "$program" ls "$trace" "${1:-.}" |
			sed -E '/\.(txt|[ct]sv|jsonl?|sql|svg|parquet|folded|pftrace)$/!s,$,/,'
	fi 2>/dev/null
}

# The rest print names as a path spells them.

_ctffs_escape() {
	sed '/\\/d; s/%/%25/g; s,/,%2F,g; s/,/%2C/g'
}

_ctffs_classes() {
	_ctffs_ls events/ | sed -n 's/,/%2C/g; s/\.csv$//p'
}

# The values of the key $2 in the report $1, on lines that match $3.
_ctffs_reported() {
	_ctffs_cat "info/$1" | sed -nE "/$3/s/.*\"$2\": \"([^\"]*)\".*/\\1/p" | _ctffs_escape
}

_ctffs_columns() {
	_ctffs_reported schema.json name '"section": ' | sed 's/:/%3A/g'
}

# The column of profile/threads.csv that has $1 others before it.
_ctffs_threads() {
	local cell='("([^"]|"")*"|[^,"]*)'
	_ctffs_cat profile/threads.csv |
		sed -E "1d; s/^($cell,){$1}$cell,.*/\\4/; s/^\"(.*)\"$/\\1/; s/\"\"/\"/g" | _ctffs_escape
}

# Adds each line of the input, between $1 and $2, to `names`.
_ctffs_add() {
	local name
	while IFS= read -r name; do
		[[ ! $name || $1$name$2 != "$leaf"* ]] || names+=("$1$name$2")
	done < <(LC_ALL=C sort -u)
}

_ctffs_tests() {
	local column=${leaf%%:*} value=${leaf#*:*:}
	local before=${leaf%"${value##*,}"}
	case $leaf in
	event:*:*) _ctffs_add "$before" / < <(_ctffs_classes) ;;
	stream:*:*) _ctffs_add "$before" / < <(_ctffs_reported summary.json name '"trace": ') ;;
	?(+([!:])_)@(comm|procname):*:*) _ctffs_add "$before" / < <(_ctffs_threads 3) ;;
	doubtful:*:*) _ctffs_add "$before" / <<<$'true\nfalse' ;;
	*:*:*) ;;
	*:*) _ctffs_add "$column:" : < <(printf '%s\n' eq ne lt le gt ge glob) ;;
	*)
		_ctffs_add '' : < <(
			_ctffs_columns
			[[ ! $(_ctffs_ls spans/) ]] || printf '%s\n' duration_ns name tid pid comm doubtful
		)
		;;
	esac
}

# Any two classes make a table of spans, but they are offered only where no listed name fits.
_ctffs_pairs() {
	if [[ $leaf == *..* ]]; then
		_ctffs_add "${leaf%%..*}.." .csv < <(_ctffs_classes)
	else
		_ctffs_add '' .. < <(_ctffs_classes)
	fi
}

# Sets `names` to those in `directory` that begin with `leaf`, including the ones it never lists.
_ctffs_names() {
	local item=${leaf##*,} offset=0
	local before=${leaf%"$item"}
	# In threads.csv, a name is two columns after its number.
	[[ $item == [0-9]* ]] || offset=2
	case /$directory in
	*/spans/?(open/)by/) _ctffs_add "$before" / < <(_ctffs_columns) ;;
	*/spans/?(open/)by/+([!/])/) _ctffs_pairs ;;
	*/spans/?(open/))
		_ctffs_add '' '' < <(_ctffs_ls "$directory" && echo by/)
		((${#names[@]})) || _ctffs_pairs
		;;
	*/where/) _ctffs_tests ;;
	*/threads/) _ctffs_add "$before" / < <(_ctffs_threads $((1 + offset))) ;;
	*/processes/) _ctffs_add "$before" / < <(_ctffs_threads $((2 + offset))) ;;
	*) _ctffs_add '' '' < <(_ctffs_ls "$directory") ;;
	esac
	# A plot is not listed, so it is offered once a table's name is complete.
	if [[ /$directory == */@(events|spans|spans/open)/ && $leaf == *[!.].?(s|sv|svg) ]]; then
		_ctffs_add '' .svg < <(_ctffs_ls "$directory" | sed -n 's/\.csv$//p')
	fi
}

# Sets `path` to the word $1 without its quoting, and `kept` to the start of that which readline
# will not replace: up to an open `quote`, or else to the last colon that is not quoted.
_ctffs_unquote() {
	local i character before_quote=''
	path='' kept='' quote=''
	for ((i = 0; i < ${#1}; i++)); do
		character=${1:i:1}
		if [[ $character == "$quote" ]]; then
			quote=
		elif [[ $character == \\ && $quote != \' ]]; then
			((++i))
			path+=${1:i:1}
		elif [[ $quote ]]; then
			path+=$character
		elif [[ $character == [\'\"] ]]; then
			quote=$character before_quote=$path
		else
			path+=$character
			[[ $character != [:=] || $COMP_WORDBREAKS != *"$character"* ]] || kept=$path
		fi
	done
	[[ ! $quote ]] || kept=$before_quote
}

# Adds $1 to COMPREPLY, if the open quote can hold it.
_ctffs_quote() {
	local word=$1
	case $quote in
	\') [[ $word != *\'* ]] || return ;;
	\") [[ $word != *[\"\$\`\\!]* ]] || return ;;
	*)
		printf -v word %q "$word"
		word=${word//\\,/,}
		[[ $kept || $cur != \~/* ]] || word=${word#\\}
		;;
	esac
	COMPREPLY+=("$word")
}

# Not as file names: readline would stat each, and so wait for sizes and fill the mount's log.
_ctffs_paths() {
	local leaf=${path##*/} names=() name only_listing=63
	_ctffs_names
	for name in "${names[@]}"; do
		if [[ ${words[0]} == cd && $name != *[/:] ]]; then
			continue
		elif [[ ${COMP_TYPE-} == "$only_listing" ]]; then
			COMPREPLY+=("$name")
		else
			name=${path%"$leaf"}$name
			_ctffs_quote "${name#"$kept"}"
		fi
	done
	[[ ${COMPREPLY[0]-} != *@(/|:|..) ]] || compopt -o nospace
	compopt +o filenames
}

_ctffs_in_trace() {
	local program=$1 mount='' path kept quote
	_ctffs_unquote "$2"
	local trace=${path/#\~\//$HOME/}
	_ctffs_unquote "$cur"
	local directory=${path%"${path##*/}"}
	_ctffs_paths
}

# Fails unless the word is a path in a mount.
_ctffs_in_mount() {
	local cur words path kept quote mount
	_get_comp_words_by_ref -n := cur words
	[[ $cur != [-\$]* ]] || return
	_ctffs_unquote "$cur"
	local directory=${path%"${path##*/}"}
	directory=${directory/#\~\//$HOME/}
	directory=$(realpath -eq -- "$directory.") &&
		mount=$(findmnt -fn -t fuse.ctffs -o TARGET -T "$directory" 2>/dev/null) || return
	directory=$directory/
	directory=${directory#"$mount/"}
	_ctffs_paths
}

declare -gA _ctffs_former

_ctffs_or_former() {
	_ctffs_in_mount "$@" || "${_ctffs_former[${1##*/}]-_minimal}" "$@"
}

# Lets these commands complete inside a mount. Elsewhere they complete as they did.
ctffs_complete() {
	local command spec
	for command; do
		complete -p "$command" &>/dev/null || _completion_loader "$command"
		spec=$(complete -p "$command")
		[[ $spec =~ \ -F\ ([^ ]+)\  && ${BASH_REMATCH[1]} != _ctffs_or_former ]] || continue
		_ctffs_former[$command]=${BASH_REMATCH[1]}
		eval "${spec/"${BASH_REMATCH[0]}"/ -F _ctffs_or_former }"
	done
}

_ctffs() {
	local cur prev words cword i operands=()
	_init_completion -n := || return

	for ((i = 1; i < cword; i++)); do
		case ${words[i]} in
		-o | --offset | --length | --format | --fail-over) ((i++)) ;;
		-*) ;;
		*) operands+=("${words[i]}") ;;
		esac
	done

	if [[ $prev == -o ]]; then
		_ctffs_settings
	elif [[ $prev == --format ]]; then
		_ctffs_offer -W 'text csv jsonl folded'
	elif [[ $prev == @(--offset|--length|--fail-over) ]]; then
		return
	elif [[ $cur == -* ]]; then
		case ${operands[0]-} in
		cat) _ctffs_offer -W '-o --offset --length' ;;
		ls) _ctffs_offer -W '-o -l' ;;
		diff) _ctffs_offer -W '-o --format --fail-over' ;;
		index | check) _ctffs_offer -W -o ;;
		*) _ctffs_offer -W '-o -f -d --help --version' ;;
		esac
	elif [[ ${operands[0]-} == @(cat|ls) && ${#operands[@]} -ge 2 ]]; then
		_ctffs_in_trace "$1" "${operands[1]}"
	elif [[ ${operands[0]-} == diff ]]; then
		((${#operands[@]} > 2)) || _ctffs_in_mount || _filedir '@(tar|tar.*|tgz|zip)'
	elif ((${#operands[@]} < 2)); then
		((${#operands[@]})) || _ctffs_offer -W 'cat ls index check diff'
		if [[ ${operands[0]-cat} == @(cat|ls|index|check) ]]; then
			_filedir '@(tar|tar.*|tgz|zip)'
		else
			_filedir -d
		fi
	fi
}

complete -F _ctffs ctffs
ctffs_complete cd ls cat head tail less wc grep cut sort awk cp
