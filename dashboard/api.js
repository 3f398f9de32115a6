// The token is kept for this tab only, and sent as a header, which no other site's page can make a browser add.
const TOKEN = 'treadlight-token';

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);
export const forgetToken = () => sessionStorage.removeItem(TOKEN);

class ApiError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const queryOf = (values) =>
  String(new URLSearchParams(Object.entries(values).filter(([, value]) => value || value === 0)));

async function request(method, path, query, body) {
  const headers = {
    ...(hasToken() && { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` }),
    ...(body && { 'content-type': 'application/json' }),
  };
  const response = await fetch(`v1/${path}?${queryOf(query)}`, { method, headers, body: JSON.stringify(body) }).catch(
    () => Promise.reject(new ApiError('offline', 'The server does not answer. Check that it is still running.')),
  );
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event('unauthorized'));
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(problem.code, problem.detail ?? `The server answered with status ${response.status}.`);
}

export const get = async (path, query = {}) => (await request('GET', path, query)).json();
export const getText = async (path, query) => (await request('GET', path, query)).text();
export const getBlob = async (path, query) => (await request('GET', path, query)).blob();
export const post = async (path, body = {}) => (await request('POST', path, {}, body)).json();
export const remove = async (path, query) => (await request('DELETE', path, query)).json();
