"""The napari plugin: readers, layers and widgets."""
