// `keep` holds its first argument unboxed in a slot that the profiler's guard reads.
@pragma('vm:never-inline')
int next(int value) => value + 1;

@pragma('vm:never-inline')
int keep(int kept, int rounds) {
  var total = 0;
  for (var round = 0; round < rounds; round++) {
    total = next(total);
  }
  return kept ^ total;
}

void main(List<String> arguments) {
  print(keep(int.parse(arguments.first), arguments.length + 3));
}
