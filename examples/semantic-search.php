<?php

/**
 * Finds the help articles that answer a question, by their meaning.
 *
 *     semantic-search.php [QUESTION]
 */

declare(strict_types=1);

use Talario\Pretrained\Embedder;

$articles = [
    'Refunds reach your bank within five working days of our receiving the return.',
    'Reset a forgotten password from the link on the sign-in page.',
    'Parcels to addresses outside Europe take up to three weeks.',
    'Our jackets run small, so order one size up.',
    'Wash wool by hand in cold water, and dry it flat.',
    'Gift cards never expire, and can be combined with discount codes.',
];

$embedder = Embedder::load('sentence-transformers/all-MiniLM-L6-v2');
// An application would embed its articles once, and keep the tensor with SafeTensorsIO.
$vectors = $embedder->embed($articles);

foreach ($embedder->search($argv[1] ?? 'How long is shipping to Japan?', $vectors, topK: 3) as $row => $similarity) {
    printf("%.2f  %s\n", $similarity, $articles[$row]);
}
