custom_imports = dict(imports=["tests.web.shades"])
model = dict(type="Shades")
