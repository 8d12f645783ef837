// A throw through several frames, and two calls from native code back into Dart: the VM's runtime
// runs the constructor of a RangeError, and qsort a callback.
import 'dart:ffi';

typedef Compare = Int32 Function(Pointer<Int32>, Pointer<Int32>);

final libc = DynamicLibrary.process();
final calloc = libc.lookupFunction<Pointer<Int32> Function(Size, Size),
    Pointer<Int32> Function(int, int)>('calloc');
final qsort = libc.lookupFunction<
    Void Function(Pointer<Int32>, Size, Size, Pointer<NativeFunction<Compare>>),
    void Function(Pointer<Int32>, int, int, Pointer<NativeFunction<Compare>>)>('qsort');

@pragma('vm:never-inline')
int descend(int depth) => depth == 0 ? throw StateError('bottom') : descend(depth - 1) + 1;

int compare(Pointer<Int32> one, Pointer<Int32> other) => one.value - other.value;

@pragma('vm:never-inline')
int element(List<int> list, int index) => list[index];

void main(List<String> arguments) {
  try {
    element([1, 2], arguments.length + 2);
  } on RangeError {
    print('out of range');
  }
  try {
    descend(3);
  } on StateError {
    print('caught');
  }
  final numbers = calloc(3, 4)..[0] = 2..[1] = 1;
  qsort(numbers, 3, 4, Pointer.fromFunction<Compare>(compare, 0));
  print('sorted ${numbers[2]}');
}
