# Bash completion for probedump.

_probedump() {
	local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} choices=
	# Bash makes a word of the = in --option=value.
	if [[ $word == = ]]; then
		word=
	elif [[ $option == = ]]; then
		option=${COMP_WORDS[COMP_CWORD - 2]}
	elif [[ $option == --profile || $option == --help ]]; then
		option=
	fi

	case $option in
	--format) choices='text tsv json llvm markdown' ;;
	--help) choices='read edit check profile general all' ;;
	--color) choices='auto always never' ;;
	--unmapped) choices='keep delete error' ;;
	--profile) choices='flat preinlined context folded' ;;
	--profile-format) choices='text extbinary' ;;
	*)
		[[ $word != -* ]] || choices='
			--summary --stats --descriptors --probes --tree --probes-for-address= --discriminators
			--decode-discriminator= --encode-discriminator= --disassemble --annotate
			--function= --demangle --line-numbers --per-module --total --nearest --load-address=
			--return-addresses --echo --short-names --no-demangle --no-line-numbers
			--show-placement --debug-file= --debug-file-directory=
			--set-stat= --add-stat= --set-label=
			--remove-stat= --stats-from= --merge-stats --store-check --relocate=
			--probes-from= --pin --repair --drop-deleted --remove-probes --add-index --remove-index
			--output= --in-place --force --dry-run --unmapped=
			--verify --fail-if= --check-profile= --baseline= --diff=
			--samples= --mapped-as= --event= --pid= --inode= --allow-partial
			--profile --memprof= --fill-callees
			--hot --fix-profile= --rename= --profile-format= --md5-names --compress --symbol-list --by-lines
			--update-totals --trim-cold --merge-cold --hot-threshold= --cold-threshold=
			--preinline-limit= --context-depth= --bolt-profile= --fill-probes
			--format= --limit= --color= --jobs= --quiet --help --usage --version'
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
	return 0
}

complete -o default -F _probedump probedump
