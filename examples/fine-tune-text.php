<?php

/**
 * Teaches MiniLM to route made-up support messages, from a few examples of each kind, and saves it.
 *
 *     fine-tune-text.php [FOLDER]
 */

declare(strict_types=1);

use Talario\Dataset;
use Talario\Engine;
use Talario\Metrics;
use Talario\Pretrained\TextClassifier;

$messages = [
    'billing' => [
        'My card was charged twice',
        'The invoice has the wrong amount',
        'I am still waiting for a refund',
        'Why did the price go up?',
        'Can I pay by bank transfer?',
        'The payment was declined',
        'You took too much money',
        'Please send me a receipt',
    ],
    'delivery' => [
        'My parcel has not arrived',
        'The courier went to the wrong house',
        'The box came damaged',
        'Tracking shows nothing',
        'Do you ship to Norway?',
        'My order is a week late',
        'The driver left it in the rain',
        'When will the package get here?',
    ],
    'account' => [
        'I cannot log in',
        'The password reset does not work',
        'Change my email address',
        'My profile is locked',
        'Delete my account',
        'I get no verification code',
        'Someone else signed in as me',
        'I forgot my username',
    ],
];
$rows = [];
foreach ($messages as $team => $texts) {
    foreach ($texts as $text) {
        $rows[] = ['message' => $text, 'team' => $team];
    }
}

Engine::manualSeed(1);
[$train, $test] = Dataset::fromRows($rows, label: 'team')->split(0.75, stratify: true);
$classifier = TextClassifier::load('sentence-transformers/all-MiniLM-L6-v2')->newHead(array_keys($messages));
/** @var array{list<string>, list<string>} $held */
$held = [$test->column('team'), $test->column('message')];

printf("Before: %.2f\n", Metrics::accuracy($held[0], $classifier->predict($held[1])));
$classifier->fineTune($train, epochs: 10, batchSize: 6, lr: 1e-4);
printf("After:  %.2f\n", Metrics::accuracy($held[0], $classifier->predict($held[1])));

// Python's transformers opens this folder too.
$folder = $argv[1] ?? 'models/support';
$classifier->save($folder);
printf(
    "The model in %s says: %s\n",
    $folder,
    (string) TextClassifier::load($folder)->predict(['Where is my shipment?'])[0],
);
