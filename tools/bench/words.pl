# Work for an interpreter: hashes, formatting, sorting and matching.
my %lists;
$lists{ "k" . ( $_ * 7919 % 1000 ) } .= sprintf( "%d,", $_ ) for 1 .. 20000;
my $matches = 0;
$matches += () = $lists{$_} =~ /1\d/g for sort keys %lists;
print "$matches\n";
