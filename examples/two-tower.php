<?php

/**
 * A two-tower recommender: one network turns a user into a vector, another an item, and their product says how well they
 * match. It learns from purchases alone, with the other items of each batch as the wrong answers.
 */

declare(strict_types=1);

namespace Talario\Examples\TwoTower;

use Generator;
use Talario\Dataset;
use Talario\Engine;
use Talario\NN\Embedding;
use Talario\NN\Functional as F;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\Optim\Adam;
use Talario\Tensor;
use Talario\Trainer;

/** Ids as a database gives them: too large for float32, in which neighbours would become one. */
const FIRST_USER = 5_000_000_000;

const USERS = 150;

const ITEMS = 120;

const GENRES = 6;

final class TwoTowers extends Module
{
    public Embedding $users;
    public Embedding $items;
    public Linear $userHead;
    public Linear $itemHead;

    public function __construct(int $users, int $items, int $width)
    {
        [$this->users, $this->items] = [new Embedding($users, $width), new Embedding($items, $width)];
        [$this->userHead, $this->itemHead] = [new Linear($width + 1, $width), new Linear($width, $width)];
    }

    /** The trainer gives each parameter the column of its name: int64 for the ids, and float32 for the hour. */
    public function forward(Tensor $user, Tensor $hour, Tensor $item): Tensor
    {
        $features = Tensor::cat([$this->users->forward($user->sub(FIRST_USER)), $hour->div(24)->unsqueeze(1)], 1);
        $queries = F::normalize($this->userHead->forward($features));
        $candidates = F::normalize($this->itemHead->forward($this->items->forward($item)));
        return $queries->matmul($candidates->t())->mul(5);
    }
}

/** Each user's own item is on the diagonal, so the data needs no labels. */
function inBatchSoftmax(Tensor $scores): Tensor
{
    return F::crossEntropy($scores, Tensor::arange(count($scores)));
}

/**
 * Made-up purchases. Each user buys from one genre, four times in five.
 *
 * @return Generator<array{user: int, hour: float, item: int}>
 */
function purchases(int $count): Generator
{
    mt_srand(1);
    for ($row = 0; $row < $count; $row++) {
        $user = mt_rand(0, USERS - 1);
        $genre = mt_rand(0, 4) > 0 ? $user % GENRES : mt_rand(0, GENRES - 1);
        $item = (GENRES * mt_rand(0, intdiv(ITEMS, GENRES) - 1)) + $genre;
        yield ['user' => FIRST_USER + $user, 'hour' => mt_rand(0, 239) / 10.0, 'item' => $item];
    }
}

function recommend(): void
{
    Engine::manualSeed(1);
    [$train, $test] = Dataset::fromRows(purchases(6000))->split(0.9);
    $model = new TwoTowers(USERS, ITEMS, 16);
    $trainer = new Trainer($model, new Adam($model->parameters(), lr: 0.02), inBatchSoftmax(...));
    $history = $trainer->fit($train, epochs: 10, batchSize: 128, validation: $test);

    $users = Tensor::arange(USERS);
    $scores = $model->forward($users->add(FIRST_USER), Tensor::full([USERS], 20.0), Tensor::arange(ITEMS));
    $best = $scores->topk(5)[1];
    $share = $best->remainder(GENRES)->eq($users->remainder(GENRES)->unsqueeze(1))->float()->mean()->item();
    printf("validation loss %.2f\n", $history->last()['val_loss']);
    printf("for user %d: items %s\n", FIRST_USER, (string) json_encode($best[0]));
    printf("%.0f%% of each user's top 5 are of their genre; by chance, %.0f%%\n", 100 * $share, 100 / GENRES);
}

recommend();
