#!/bin/sh
# Prints the C source of wk_corpus[] for the given scenario files.
set -eu

echo '#include "scenario/corpus.h"'
echo 'const struct wk_corpus_file wk_corpus[] = {'
for path in "$@"; do
    name=${path##*/}
    echo "{\"$path\", \"${name%.wk}\","
    od -An -v -to1 "$path" | sed 's/ /\\/g; s/.*/"&"/'
    echo "\"\", $(wc -c < "$path")},"
done
echo '};'
echo "const size_t wk_corpus_count = $#;"
