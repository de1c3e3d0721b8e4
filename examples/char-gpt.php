<?php

/**
 * Trains a small GPT to predict the next character of a text, and then lets it write.
 *
 *     char-gpt.php [--text=FILE] [--steps=N] [--length=N] [--prompt=TEXT] [--device=NAME]
 *
 * Without a file it learns a made-up lighthouse log. A character here is a byte, so one of UTF-8 may take several.
 */

declare(strict_types=1);

namespace Talario\Examples\CharGpt;

use Random\Engine\Mt19937;
use Random\Randomizer;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\NN\Embedding;
use Talario\NN\Functional as F;
use Talario\NN\GELU;
use Talario\NN\Init;
use Talario\NN\LayerNorm;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\NN\Sequential;
use Talario\Optim\Adam;
use Talario\TalarioException;
use Talario\Tensor;

const CONTEXT = 32;

const WIDTH = 64;

const HEADS = 4;

const BLOCKS = 2;

const BATCH_SIZE = 16;

const LEARNING_RATE = 1e-2;

const TEMPERATURE = 0.7;

/** Causal self-attention, then a feed-forward network. Each adds to what it was given. */
final class Block extends Module
{
    public function __construct(
        private LayerNorm $norm = new LayerNorm(WIDTH),
        private Linear $qkv = new Linear(WIDTH, 3 * WIDTH),
        private Linear $mix = new Linear(WIDTH, WIDTH),
        private Sequential $mlp = new Sequential(
            new LayerNorm(WIDTH),
            new Linear(WIDTH, 4 * WIDTH),
            new GELU(),
            new Linear(4 * WIDTH, WIDTH),
        ),
    ) {}

    /** @param Tensor $x of shape [batch, length, width] */
    public function forward(Tensor $x): Tensor
    {
        $projected = $this->qkv->forward($this->norm->forward($x));
        // Each of shape [batch, heads, length, width / heads].
        [$query, $key, $value] = $projected
            ->unflatten(-1, [3 * HEADS, -1])
            ->transpose(1, 2)
            ->chunk(3, 1);
        $attended = F::scaledDotProductAttention($query, $key, $value, isCausal: true);
        $x = $x->add($this->mix->forward($attended->transpose(1, 2)->flatten(2)));
        /** @var Tensor $update */
        $update = ($this->mlp)($x);
        return $x->add($update);
    }
}

final class Gpt extends Module
{
    private Embedding $characters;
    private Embedding $positions;
    /** @var list<Block> */
    private array $blocks;
    private LayerNorm $norm;
    private Linear $head;

    public function __construct(int $alphabetSize)
    {
        $this->characters = new Embedding($alphabetSize, WIDTH);
        $this->positions = new Embedding(CONTEXT, WIDTH);
        $this->blocks = array_map(static fn(int $_): Block => new Block(), range(1, BLOCKS));
        $this->norm = new LayerNorm(WIDTH);
        $this->head = new Linear(WIDTH, $alphabetSize, bias: false);
        // One table both reads the characters and scores them.
        $this->head->weight = Init::normal_($this->characters->weight, std: 0.1);
        Init::normal_($this->positions->weight, std: 0.1);
    }

    /** From ids of shape [batch, length] to the logits of the character after each. */
    public function forward(Tensor $ids): Tensor
    {
        $x = $this->characters->forward($ids)->add($this->positions->forward(Tensor::arange($ids->size(1))));
        foreach ($this->blocks as $block) {
            $x = $block->forward($x);
        }
        return $this->head->forward($this->norm->forward($x));
    }
}

function lighthouseLog(): string
{
    $phrases = [
        ['At dawn ', 'At noon ', 'By evening ', 'Near midnight ', 'On Sunday ', 'After the storm '],
        ['the keeper ', 'her brother ', 'the old pilot ', 'a young sailor ', 'the cook '],
        ['lit the lamp', 'mended the nets', 'counted the ships', 'painted the tower', 'rowed to the village'],
        [', and ', ', but ', ', while '],
        ['the wind ', 'the fog ', 'the tide ', 'a cold rain '],
        ["rose again.\n", "came in from the west.\n", "hid the rocks.\n", "did not last.\n"],
    ];
    $random = new Randomizer(new Mt19937(1));
    $text = '';
    for ($line = 0; $line < 1000; $line++) {
        foreach ($phrases as $choices) {
            $text .= $choices[$random->getInt(0, count($choices) - 1)];
        }
    }
    return $text;
}

function read(string $path): string
{
    $text = is_file($path) && is_readable($path) ? file_get_contents($path) : false;
    return $text === false ? throw new FileException("cannot read {$path}") : $text;
}

/** Each character's position in the alphabet. */
function encode(string $text, string $alphabet): Tensor
{
    $codes = implode('', array_map(chr(...), range(0, strlen($alphabet) - 1)));
    return Tensor::fromBytes(strtr($text, $alphabet, $codes), [strlen($text)], DType::UInt8)->long();
}

/** The loss on windows from random places in a text. */
function loss(Gpt $model, Tensor $text, int $count): Tensor
{
    $places = Tensor::randint(count($text) - CONTEXT, [$count, 1])->add(Tensor::arange(CONTEXT + 1));
    $windows = $text->indexSelect(0, $places->flatten())->view([$count, CONTEXT + 1]);
    $logits = $model->forward($windows->narrow(1, 0, CONTEXT));
    return F::crossEntropy($logits->flatten(0, 1), $windows->narrow(1, 1, CONTEXT)->flatten());
}

function train(Gpt $model, Tensor $text, int $steps): void
{
    [$seen, $unseen] = $text->split([count($text) - intdiv(count($text), 10), intdiv(count($text), 10)]);
    $optimizer = new Adam($model->parameters(), betas: [0.9, 0.99]);
    for ($step = 1; $step <= $steps; $step++) {
        // The rate rises for 10 steps, and falls in a line to the end.
        $optimizer->lr = LEARNING_RATE * min($step / 10, 1) * (1 - (($step - 1) / $steps));
        $optimizer->zeroGrad();
        $loss = loss($model, $seen, BATCH_SIZE);
        $loss->backward();
        $optimizer->step();
        if ($step === 1 || ($step % 100) === 0 || $step === $steps) {
            $validation = Engine::noGrad(static fn(): Tensor => loss($model, $unseen, 4 * BATCH_SIZE));
            printf("Step %d: loss %.3f, validation loss %.3f\n", $step, $loss->item(), $validation->item());
        }
    }
}

/** Continues a text, drawing each character from what the model expects after the last few. */
function write(Gpt $model, string $alphabet, string $text, int $length): string
{
    for ($written = 0; $written < $length; $written++) {
        $logits = $model->forward(encode(substr($text, -CONTEXT), $alphabet)->unsqueeze(0));
        $chances = $logits->squeeze(0)->select(0, -1)->div(TEMPERATURE)->softmax(0);
        $text .= $alphabet[(int) $chances->multinomial(1)->item()];
    }
    return $text;
}

/** @param array<string, string> $options */
function main(array $options): void
{
    Engine::setDefaultDevice($options['device'] ?? Engine::defaultDevice());
    Engine::manualSeed(42);
    $text = array_key_exists('text', $options) ? read($options['text']) : lighthouseLog();
    $shortest = 10 * (CONTEXT + 1);
    if (strlen($text) < $shortest) {
        throw new ArgumentException('the text has ' . strlen($text) . " characters, and needs {$shortest} or more");
    }
    /** @var string $alphabet */
    $alphabet = count_chars($text, 3);
    $prompt = $options['prompt'] ?? $text[0];
    if ($prompt === '' || strspn($prompt, $alphabet) < strlen($prompt)) {
        throw new ArgumentException('the prompt must be one or more of the characters that the text has');
    }

    $model = new Gpt(strlen($alphabet));
    echo "{$model}\n";
    train($model, encode($text, $alphabet), (int) ($options['steps'] ?? 600));
    $length = (int) ($options['length'] ?? 400);
    echo "\n", Engine::noGrad(static fn(): string => write($model, $alphabet, $prompt, $length)), "\n";
}

try {
    /** @var array<string, string> $options */
    $options = getopt('', ['text:', 'steps:', 'length:', 'prompt:', 'device:']);
    main($options);
} catch (TalarioException $error) {
    fwrite(STDERR, $error->getMessage() . "\n");
    exit(1);
}
