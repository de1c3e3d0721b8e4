<?php

/**
 * Finds the help articles that answer a question, by their meaning.
 *
 *     semantic-search.php [QUESTION]
 */

declare(strict_types=1);

use Talario\Pretrained\Embedder;
use Talario\Search\Index;

$articles = [
    'Refunds reach your bank within five working days of our receiving the return.',
    'Reset a forgotten password from the link on the sign-in page.',
    'Parcels to addresses outside Europe take up to three weeks.',
    'Our jackets run small, so order one size up.',
    'Wash wool by hand in cold water, and dry it flat.',
    'Gift cards never expire, and can be combined with discount codes.',
];

$index = new Index(Embedder::load('sentence-transformers/all-MiniLM-L6-v2'));
// An application would put its articles once, save() the index, and load() it in each request.
$index->putMany($articles);

foreach ($index->search($argv[1] ?? 'How long is shipping to Japan?', topK: 3) as $hit) {
    printf("%.2f  %s\n", $hit['score'], $hit['text']);
}
