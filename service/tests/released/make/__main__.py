"""Makes a release's fixtures: python3 make BINARY FOLDER. The folder holds only `config` so far."""

import answers
import database
import files
import interface

files.bundle()
files.artifact()
database.make()
answers.record()
interface.record()
