# A C method under two calls of a Ruby method.
def descend(depth)
  depth == 0 ? probe : descend(depth - 1)
end

watch(:descend, 1)
