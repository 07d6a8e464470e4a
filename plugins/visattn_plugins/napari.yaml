name: napari-visattn
display_name: Visual attention
contributions: {}
