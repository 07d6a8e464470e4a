from .errors import VisattnError as VisattnError
