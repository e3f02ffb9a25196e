"""Moses's text tables and moses.ini, read and written."""
