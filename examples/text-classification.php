<?php

/** Routes made-up support messages to a team. The rows come from a generator, as they might from a query. */

declare(strict_types=1);

namespace Talario\Examples\TextClassification;

use Generator;
use Random\Engine\Mt19937;
use Random\Randomizer;
use Talario\Dataset;
use Talario\Estimators\LogisticRegression;
use Talario\Pipeline;
use Talario\Transformers\TfidfVectorizer;

const OPENINGS = ['Hello,', 'Hi team,', 'Please help:', 'Urgent!', 'About my order:', 'Good morning.'];

const COMPLAINTS = [
    'billing' => [
        'my card was charged twice',
        'the invoice has the wrong amount',
        'I am waiting for a refund',
        'the payment failed',
    ],
    'delivery' => [
        'my parcel has not arrived',
        'the courier went to the wrong address',
        'the box came damaged',
        'tracking shows nothing',
    ],
    'account' => [
        'I cannot log in',
        'my password has not been reset',
        'I want to change my email address',
        'my profile is locked',
    ],
];

const ENDINGS = ['since Monday.', 'again.', 'and nobody answers.', 'today. Thanks!', 'as I wrote last week.'];

/** @return Generator<int, array{message: string, team: string}> */
function tickets(int $count): Generator
{
    $random = new Randomizer(new Mt19937(1));
    for ($ticket = 0; $ticket < $count; $ticket++) {
        $team = array_keys(COMPLAINTS)[$ticket % count(COMPLAINTS)];
        $message = '';
        foreach ([OPENINGS, COMPLAINTS[$team], ENDINGS] as $choices) {
            $message .= $choices[$random->getInt(0, count($choices) - 1)] . ' ';
        }
        yield ['message' => $message, 'team' => $team];
    }
}

[$train, $test] = Dataset::fromRows(tickets(600), label: 'team')->split(0.8, seed: 1);
$pipeline = new Pipeline([new TfidfVectorizer(ngramRange: [1, 2])], new LogisticRegression());
printf("Accuracy: %.3f\n\n", $pipeline->fit($train)->score($test));

foreach (['Still waiting for a REFUND', 'The courier lost a parcel', 'Forgot my password'] as $message) {
    $chances = $pipeline->predictProba([['message' => $message]])[0];
    arsort($chances);
    printf("%-26s %s (%.0f%%)\n", $message, (string) key($chances), 100 * (float) current($chances));
}
