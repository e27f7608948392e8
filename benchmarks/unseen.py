SHAPES = {}
