# How a job in $side_tree shares results with $main_tree. This is put in front of the runner.
#
# A result is borrowed by a link, so that both trees see what is added to a folder. But from inside such a folder `..` is
# the main tree, with another job's code. So one that the job may enter is mirrored: real folders, with hard links to the
# files. `$side_tree.shared` has a stamp for each file that came from the main tree that way, or has gone to it.
MAX_MIRRORED=50000

# Prints a stamp for each file and empty folder at or below path $2 of tree $1.
stamps_in() (cd "$1" && find ".$2" ! -type d -printf '%i %T@ %p\0' -o -empty -printf '0 0 %p\0')

# Whether the command or the project changes to folder $1, or it holds a build or links that lead upwards.
may_lead_back() {
  [[ $entering =~ [^[:alnum:]_]"${1##*/}"[^[:alnum:]_] || $1 == */node_modules ]] ||
    find "$main_tree$1" -maxdepth 3 -printf '%f:%l\n' | head -n "$MAX_MIRRORED" |
    grep -qE '^((GNU)?[Mm]akefile|build\.ninja):|:\.\./'
}

# Jobs that share this tree may be at it too, so a mirror is made aside.
mirror() {
  local draft=$side_tree.draft.$HOSTNAME.$BASHPID link
  (($(find "$main_tree$1" -printf '\n' | head -n $((MAX_MIRRORED + 1)) | wc -l) <= MAX_MIRRORED)) || return
  if mkdir -p "$draft${1%/*}" && cp -al "$main_tree$1" "$draft$1" && stamps_in "$draft" "$1" >>"$side_tree.shared"; then
    [[ ! -L $side_tree$1 ]] || rm -f "$side_tree$1"
    mv -T "$draft$1" "$side_tree$1" && mirrored+=(".$1")
  fi
  rm -rf "$draft"
}

# $1 is a folder, from the top of both trees.
borrow_from() {
  local entry name
  for entry in "$main_tree$1"/*; do
    name=$1/${entry##*/}
    if [[ -d $side_tree$name && ! -L $side_tree$name ]]; then
      borrow_from "$name"
    elif [[ ! ${is_synced[$name]}${is_synced[$name/]} ]] && [[ ! -e $side_tree$name || $side_tree$name -ef $entry ]]; then
      [[ -d $entry && ! -L $entry ]] && may_lead_back "$name" && mirror "$name"
      [[ -e $side_tree$name || -L $side_tree$name ]] || ln -sT "$entry" "$side_tree$name"
    fi
  done
}

# $1 is the command's script, in which quotes and line ends are escaped.
borrow_results() {
  local entering link mirrored=()
  local pattern='(\<(cd|pushd|chdir|setwd|cwd|workdir)\>| -C|--directory|--prefix)[^;&|]{1,200}'
  entering=" $({ sed 's/\\x0a/\n/g; s/\\x../ /g' "$1" | grep -aoE "$pattern"; printf '%s\0' "${!is_synced[@]}" | sed -z 's|^|.|' |
    xargs -0r grep -sIhoE -d skip "$pattern"; } | sort -u) "
  borrow_from ""
  # A link that leaves the project finds its way only from the main tree.
  ((${#mirrored[@]} == 0)) || find "${mirrored[@]}" -xtype l -print0 | while IFS= read -rd '' link; do
    [[ ! -e $main_tree/$link ]] || ln -sfT "$main_tree${link#.}" "$link"
  done
}

# Gives the main tree the files whose stamps follow, with cp's option $1. They stay here too, for jobs that still run.
give() {
  (($# > 1)) || return 0
  local option=$1 link
  shift
  for link in --link --reflink=auto; do
    printf '%s\0' "${@#* * }" | xargs -0 cp -a "$link" --parents "$option" -t "$main_tree" -- || continue
    printf '%s\0' "$@" >>"$side_tree.shared"
    return
  done
}

# A file that it displaces is kept under a numbered name, unless that is older than this tree. Some builds of bash
# compare whole seconds.
return_results() {
  local stamp name plain=() displacing=()
  while IFS= read -rd '' stamp; do
    name=${stamp#* * .}
    if [[ ! $name || ${is_synced[$name]}${is_synced[$name/]} ]]; then
      continue
    elif [[ -L .$name && $(readlink ".$name") == "$main_tree$name" ]] || [[ .$name -ef $main_tree$name ]]; then
      printf '%s\0' "$stamp" >>"$side_tree.shared"
    elif [[ -e $main_tree$name && ! $main_tree$name -ot $side_tree.files ]]; then
      displacing+=("$stamp")
    else
      plain+=("$stamp")
    fi
  done < <({ stamps_in .; cat "$side_tree.shared"{,}; } | sort -z | uniq -zu)
  give --remove-destination "${plain[@]}"
  give --backup=numbered "${displacing[@]}"
}

# Leaves only what the main tree lacks: synced files that a job changed, and results that could not be returned.
clear_side_tree() {
  return_results
  { stamps_in .; sort -zu "$side_tree.shared"; } | sort -z | uniq -zd | sed -z 's/^[^ ]* [^ ]* //' | xargs -0r rm -f --
  find . ! -type d ! -cnewer "$side_tree.files" -delete
  cd / && find "$side_tree" -type d -empty -delete
  rm -rf "$side_tree".{shared,draft.*}
  if [[ -d $side_tree ]]; then mv "$side_tree".{files,ended}; else rm -f "$side_tree.files"; fi
}

# Runs one of the three above.
share_results() (
  shopt -s dotglob
  export LC_ALL=C
  declare -A is_synced
  cd "$side_tree" || exit
  while IFS= read -rd '' name; do is_synced[/$name]=1; done <"$side_tree.files"
  "$@"
)
