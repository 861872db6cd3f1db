import { writeFile } from 'node:fs/promises';
import { generatedDocs } from './generated-docs.ts';

for (const [name, text] of Object.entries(generatedDocs())) await writeFile(`docs/${name}`, text);
