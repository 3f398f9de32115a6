/** Ten queries over Debian's python3.11-doc, each with the page that must be among its first five results. */
export const QUERIES = {
  'json encoder and decoder': 'library/json.html',
  'regular expression operations': 'library/re.html',
  'parse command line arguments': 'library/argparse.html',
  'create a virtual environment': 'library/venv.html',
  '"list comprehensions"': 'tutorial/datastructures.html',
  'sqlite3 cursor': 'library/sqlite3.html',
  'asyncio event loop': 'library/asyncio-eventloop.html',
  'temporary files and directories': 'library/tempfile.html',
  lru_cache: 'library/functools.html',
  'timedelta strftime': 'library/datetime.html',
};
