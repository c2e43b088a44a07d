"""Other tools' tasks and results, with a module for each tool, and people's own tables.

A module that reads results has a `NAME`, and either `claims(document)` and `read(path, document)`
for single files, or `trial_folders(folder)` and `read(folder, trial_folders)` for folders. `read`
yields `Record`s.
"""
