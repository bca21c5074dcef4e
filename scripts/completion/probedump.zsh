#compdef probedump

_arguments -s -S \
	'--summary[section sizes and counts]' \
	'--stats[how stale the profile was]' \
	'--descriptors[GUIDs, checksums and names]' \
	'--probes[every probe, by address]' \
	'--tree[inline trees]' \
	'*--probes-for-address=[the probes at each address]:addresses or symbols:' \
	'--discriminators[the probe discriminators in DWARF]' \
	'*--decode-discriminator=[decode one value]:number:' \
	'*--encode-discriminator=[encode one value]:fields:' \
	'--disassemble[x86 code with its probes]' \
	'--annotate[insert the probes into objdump -d on stdin]' \
	'*--function=[only these functions]:name, glob or GUID:' \
	{-C,--demangle}'[show names readably]' \
	{-l,--line-numbers}'[show source positions]' \
	'--per-module[split the stats by module]' \
	'--total[sum over all the files]' \
	'--nearest[on a miss, the probes of its block]' \
	'--return-addresses[the call that returns to each address]' \
	'--load-address=[where the file was mapped]:address:' \
	'--debug-file=[separate debug file]:file:_files' \
	'--debug-file-directory=[where to seek debug files]:directories:_dir_list' \
	'*--set-stat=[make a key sum to N]:KEY=N:' \
	'*--add-stat=[add N to a key]:KEY=N:' \
	'*--set-label=[store text among the stats]:KEY=TEXT:' \
	'*--remove-stat=[remove a key]:key:' \
	'*--stats-from=[set the stats in a file]:file:_files' \
	'--store-check[keep the result of --check-profile in the stats]' \
	'--merge-stats[keep one pair a key]' \
	'--relocate=[move, copy and delete probes]:map:_files' \
	'--probes-from=[take the probes of the original]:binary:_files' \
	'--pin[store absolute addresses]' \
	'--repair[pin, and salvage known damage]' \
	'--drop-deleted[leave deleted probes out]' \
	'--remove-probes[remove both probe sections]' \
	'--add-index[store an index for quick look-ups]' \
	'--remove-index[remove the index]' \
	{-o+,--output=}'[write here]:file:_files' \
	'--in-place[replace each file]' \
	'--force[write although a signature is defeated]' \
	'--dry-run[only print what would change]' \
	'--unmapped=[probes that no rule covers]:action:(keep delete error)' \
	'--verify[check the sections against the binary]' \
	'*--fail-if=[exit 1 if a condition holds]:condition:' \
	'--check-profile=[report the stale functions of a profile]:profile:_files' \
	'--diff=[compare with an older build]:binary:_files' \
	'*--samples=[count samples]:perf.data or perf script text:_files' \
	'*--inode=[count only the files that had these inodes]:inodes:' \
	'--allow-partial[use what is left of a recording that was cut]' \
	'--mapped-as=[the name that the file ran under]:name:_files' \
	'--event=[count only this event]:event:' \
	'*--pid=[count only these processes]:pids:' \
	'--profile=-[write the samples as a profile]::kind:(flat preinlined context folded)' \
	'--echo[give each query with its answer]' \
	'--short-names[demangle, without parameters]' \
	'--no-demangle[linkage names in text too]' \
	'--no-line-numbers[no source lines in text]' \
	'--show-placement[mark guesses in tsv and llvm too]' \
	'--hot=-[the hottest functions]::number:' \
	'*--rename=[with --fix-profile, also make this rename]:OLD=NEW:' \
	'--fix-profile=[give a profile the new names]:profile:_files' \
	'--profile-format=[the form of a profile]:form:(text extbinary)' \
	'--md5-names[store GUIDs for names]' \
	'--compress[compress the profile]' \
	'--symbol-list[list all functions in the profile]' \
	'--by-lines[count lines, not probes]' \
	'--update-totals[make totals the sums of their lines]' \
	'--trim-cold[leave cold records out]' \
	'--merge-cold=-[shorten cold contexts]::frames:' \
	'--hot-threshold=[what is hot]:count or share:' \
	'--cold-threshold=[what is cold]:count or share:' \
	'--preinline-limit=[size of a hot callee]:bytes:' \
	'--context-depth=[callers to keep]:number:' \
	'--bolt-profile=[list the blocks of a BOLT profile]:YAML:_files' \
	'--fill-probes[write the YAML with its probes]' \
	'--memprof=[list the sites of a MemProf profile]:YAML:_files' \
	'--fill-callees[write the YAML with its callees]' \
	'--format=[output format]:format:(text tsv json llvm markdown)' \
	'--limit=[rows of a ranked list]:number or all:' \
	'--baseline=[compare ratios with an earlier build or report]:binary, directory or JSON:_files' \
	'--color=[use colour]:when:(auto always never)' \
	{-j+,--jobs=}'[number of threads]:number:' \
	{-q,--quiet}'[no accounts, progress or placement warnings]' \
	'(- *)-h[show the everyday uses]' \
	'(- *)--help=-[show the everyday uses, or one topic]::topic:(read edit check profile general all)' \
	'(- *)--usage[give a short usage message]' \
	'(- *)--version[print the version]' \
	'*:ELF file:_files'
