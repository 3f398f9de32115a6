const FONTS = { plain: 'Helvetica', bold: 'Helvetica-Bold', code: 'Courier' };
const string = (text) => `(${text.replace(/[\\()]/g, '\\$&').replaceAll('•', '\x95')})`;

export const stream = (data, entries = '') => `<< ${entries} /Length ${data.length} >>\nstream\n${data}\nendstream`;

/** Draws lines downwards from `y`, which is measured from the top of a page of 600 by 800 points. */
export function draw(lines, { x = 50, y, size = 10, font = 'plain' }) {
  const at = (i) => `${x} ${800 - y - i * size * 1.2}`;
  return [lines].flat().map((line, i) => `BT /${font} ${size} Tf ${at(i)} Td ${string(line)} Tj ET`);
}

/**
 * A PDF whose pages are each a list of drawing commands, or `{ content, filter, links }`.
 * `forms` are streams that a page can draw as `/X0 Do` and so on. `outline` lists `[title, page]`.
 */
export function pdf(pages, { info = {}, outline = [], forms = [], trailer = '' } = {}) {
  const objects = ['', '', ''];
  const add = (object) => `${objects.push(object)} 0 R`;
  const fonts = Object.entries(FONTS).map(
    ([name, base]) =>
      `/${name} ${add(`<< /Type /Font /Subtype /Type1 /BaseFont /${base} /Encoding /WinAnsiEncoding >>`)}`,
  );
  // A Japanese font that is not embedded, and names one of the standard character maps.
  const system = '/CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >>';
  const descriptor = add('<< /Type /FontDescriptor /FontName /HeiseiMin-W3 /Flags 6 >>');
  const glyphs = add(
    `<< /Type /Font /Subtype /CIDFontType0 /BaseFont /HeiseiMin-W3 ${system} /FontDescriptor ${descriptor} >>`,
  );
  fonts.push(
    `/japanese ${add(`<< /Type /Font /Subtype /Type0 /Encoding /90ms-RKSJ-H /DescendantFonts [${glyphs}] >>`)}`,
  );
  objects[2] = `<< /Font << ${fonts.join(' ')} >> /XObject << ${forms.map((form, i) => `/X${i} ${add(form)}`).join(' ')} >> >>`;
  const kids = pages.map((page) => {
    const { content, filter = '', links = [] } = Array.isArray(page) ? { content: page } : page;
    const annotations = links.map(
      ({ url, left, right, y }) =>
        `<< /Subtype /Link /Rect [${left} ${797 - y} ${right} ${810 - y}] /A << /S /URI /URI ${string(url)} >> >>`,
    );
    const contents = add(stream(content.flat().join('\n'), filter));
    return add(
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources 3 0 R /Contents ${contents} /Annots [${annotations.join(' ')}] >>`,
    );
  });
  const first = outline.reduceRight(
    (next, [title, page]) => add(`<< /Title ${string(title)} /Dest [${kids[page]} /Fit] ${next && `/Next ${next}`} >>`),
    '',
  );
  objects[0] = `<< /Type /Catalog /Pages 2 0 R /Lang (en) ${first && `/Outlines ${add(`<< /First ${first} >>`)}`} >>`;
  objects[1] = `<< /Type /Pages /Kids [${kids.join(' ')}] /Count ${kids.length} >>`;
  const entries = Object.entries(info).map(([name, value]) => `/${name} ${string(value)}`);
  const infoRef = add(`<< ${entries.join(' ')} >>`);
  let file = '%PDF-1.4\n';
  const offsets = objects.map((object, i) => {
    const offset = String(file.length).padStart(10, '0');
    file += `${i + 1} 0 obj\n${object}\nendobj\n`;
    return `${offset} 00000 n \n`;
  });
  const size = objects.length + 1;
  const end = `trailer\n<< /Size ${size} /Root 1 0 R /Info ${infoRef} ${trailer} >>\nstartxref\n${file.length}\n%%EOF\n`;
  return Buffer.from(`${file}xref\n0 ${size}\n0000000000 65535 f \n${offsets.join('')}${end}`, 'latin1');
}

export const picture = (pixel) =>
  stream(pixel, '/Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8');

export const asPdf = (body, headers = {}) => ({ headers: { 'content-type': 'application/pdf', ...headers }, body });
