custom_imports = dict(imports=["tests.blobs"])
model = dict(type="Blobs")
