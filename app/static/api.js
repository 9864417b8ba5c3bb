// Calls to the service, and the curl command that makes the same call.

export class ApiError extends Error {
  constructor(message, status = 0, retryAfter = 0) {
    super(message);
    this.status = status;
    this.retryAfter = retryAfter;
  }
}

// Relative to the page, so that it works under a proxy's path prefix.
const address = (route) => new URL(route, location.origin + location.pathname).href;

/** The JSON answer of a GET, or of a POST if there is a body. Every failure is an ApiError. */
export async function call(route, { body, key, signal }) {
  if (/[^ -~]/.test(key)) throw new ApiError("The key holds a character that cannot be sent.", 401);
  const headers = key ? { authorization: `Bearer ${key}` } : {};
  const post = body && {
    method: "POST",
    body: JSON.stringify(body),
    headers: { ...headers, "content-type": "application/json" },
  };
  const response = await fetch(address(route), { headers, signal, ...post }).catch(() => {
    throw new ApiError("The service cannot be reached.");
  });
  const answer = await response.json().catch(() => null); // a proxy's error page is not JSON
  if (response.ok && answer) return answer;
  const message = answer?.error?.message ?? `The answer was not the service's (HTTP ${response.status}).`;
  throw new ApiError(message, response.status, Number(response.headers.get("retry-after")));
}

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** For a POSIX shell. The key is left to a variable, so that the command is safe to share. */
export function curl(route, body, needsKey) {
  return [
    `curl ${quote(address(route))}`,
    ...(needsKey ? ['-H "authorization: Bearer $CTVAE_API_KEY"'] : []),
    "-H 'content-type: application/json'",
    `-d ${quote(JSON.stringify(body))}`,
  ].join(" \\\n  ");
}
