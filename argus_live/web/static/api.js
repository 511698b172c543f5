// The HTTP client. A failed request throws an `ApiError` with a user-facing message.

import { rewordForPage } from "./messages.js";

export class ApiError extends Error {}

const UNREACHABLE_MESSAGE = "Argus is not answering. Check that it is still running.";

/** Whether this tab shows the sample's memory in place of the user's. */
export const isSampleTab = sessionStorage.getItem("sample") === "true";

/** Switch this tab between the two memories. The reload discards everything that the page holds. */
export function setSampleTab(isSample, hash = "#/live") {
  sessionStorage.setItem("sample", isSample);
  history.replaceState(null, "", hash);
  location.reload();
}

export function buildApiUrl(path, query = {}) {
  const parameters = Object.entries({ sample: isSampleTab || null, ...query })
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value != null && value !== "");
  return `/api/${path}${parameters.length ? "?" : ""}${new URLSearchParams(parameters)}`;
}

export async function fetchChecked(requestUrl, options) {
  const response = await fetch(requestUrl, options).catch((error) => {
    throw error.name === "AbortError" ? error : new ApiError(UNREACHABLE_MESSAGE);
  });
  if (response.status === 401) location.reload();
  if (response.status === 410) setSampleTab(false);
  if (!response.ok) throw parseApiError(response.status, await response.text());
  return response;
}

export async function getJson(path, query) {
  return (await fetchChecked(buildApiUrl(path, query))).json();
}

export async function sendRequest(method, path, body, signal) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = isJson ? { "content-type": "application/json" } : {};
  const response = await fetchChecked(buildApiUrl(path), {
    method,
    headers,
    signal,
    body: isJson ? JSON.stringify(body) : body,
  });
  if (response.status === 204) return null;
  return response.headers.get("content-type") === "image/jpeg" ? response.blob() : response.json();
}

export const sendDelete = (path, query) => fetchChecked(buildApiUrl(path, query), { method: "DELETE" });

export const sendPost = (path, body, signal) => sendRequest("POST", path, body, signal);

/** Uses XMLHttpRequest, because `fetch` does not report upload progress. */
export function uploadFile(path, query, file, onProgress) {
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    xhr.open("POST", buildApiUrl(path, query));
    xhr.setRequestHeader("content-type", "application/octet-stream");
    xhr.upload.onprogress = (progress) => onProgress(progress.loaded / progress.total);
    xhr.onload = () => (xhr.status < 300 ? resolve() : reject(parseApiError(xhr.status, xhr.response)));
    xhr.onerror = () => reject(new ApiError(UNREACHABLE_MESSAGE));
    xhr.send(file);
  });
}

function parseApiError(status, body) {
  try {
    const { detail, ...fields } = JSON.parse(body);
    return Object.assign(new ApiError(rewordForPage(detail)), { status, fields });
  } catch {
    if (status === 413) return new ApiError("That is larger than Argus accepts. Choose a smaller file.");
    return new ApiError(`Argus failed (error ${status}). Its terminal says why.`);
  }
}
