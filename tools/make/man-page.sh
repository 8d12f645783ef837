#!/bin/sh
# Usage: man-page.sh WALKCHECK VERSION. Writes walkcheck.1, with the commands taken from their help.
set -eu

cat <<END
.TH WALKCHECK 1 "" "walkcheck $2"
.SH NAME
walkcheck \\- check stack walkers and unwind tables at every instruction
.SH SYNOPSIS
.B walkcheck
.IR COMMAND " [" OPTIONS ]
.SH DESCRIPTION
.B walkcheck
runs a program on an emulator, knows the true call stack at every instruction,
asks a stack walker what it sees there, and reports each place where the two differ.
Reports go to standard output; progress, diagnostics and the guest's own output go to standard error.
.SH COMMANDS
END

for command in $("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
    echo ".SS $command"
    "$1" "$command" --help | sed 's/\\/\\e/g; s/-/\\-/g' | awk '
        function end_examples() { if (examples) print ".EE"; examples = 0 }
        /^Usage: / { print ".B " substr($0, 8); next }
        /^$/ { end_examples(); print ".PP"; next }
        /^[A-Z][a-z]*:$/ { print ".I " $0; if (/^Examples/) { print ".PP\n.EX"; examples = 1 }; next }
        examples { print "\\&" $0; next }
        /^  \\-\\-/ {
            # An argument follows its option after one space, and the help after at least two.
            match($0, /^  [^ ]+( [^ ]+)?/)
            print ".TP\n.B " substr($0, 3, RLENGTH - 2)
            $0 = substr($0, RLENGTH + 1)
        }
        { sub(/^ +/, ""); print "\\&" $0 }
        END { end_examples() }'
done

cat <<'END'
.SH EXIT STATUS
.TP
.B 0
Everything was as expected.
.TP
.B 1
An unexpected finding, or an expectation not met.
.TP
.B 2
Bad usage or input.
.TP
.B 3
Incomplete: a guest fault, an unsupported instruction, a limit reached, or nothing checked.
.SH SEE ALSO
The manual and example walkers, in
.I share/doc/walkcheck
under the installation's prefix.
END
