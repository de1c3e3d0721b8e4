<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use ArrayIterator;
use Talario\Dataset;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\ModelStore;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\QuestionAnswerer;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\TokenClassifier;
use Talario\Pretrained\Tokenizer;
use Talario\Pretrained\ZeroShotClassifier;
use Talario\Profile;

/** Answers, zero-shot labels, encoder-decoder generation, and what the later text families share with BERT. */
final class TextTasksTest extends PublishedCase
{
    private const MODELS = __DIR__ . '/../fixtures/text-models';

    private static function assertRefusals(string $class, array $calls): void
    {
        foreach ($calls as $message => $call) {
            self::assertThrows($class, $message, $call);
        }
    }

    public function testATextWithoutTokensHasNoAnswer(): void
    {
        $model = QuestionAnswerer::load(self::MODELS . '/bert-answers');
        $none = ['answer' => '', 'start' => 0, 'end' => 0, 'score' => 0.0];
        self::assertSame([$none, $none], [$model->answer('cat?', ''), $model->answer('cat?', " \n")]);
        self::assertRefusals(ArgumentException::class, [
            'the question is empty' => static fn() => $model->answer(' ', 'cat'),
            'three quarters of a window of 64' => static fn() => $model->answer(str_repeat('cat ', 50), 'cat'),
            "text 'question' is not UTF-8" => static fn() => $model->answer("\xff", 'cat'),
            'maxSeqLen must be from 1 to 64' => static fn() => $model->answer('a', 'cat', maxSeqLen: 65),
            'docStride must be from 0' => static fn() => $model->answer('a', 'cat', docStride: -1),
            'maxAnswerLen must be 1 or more' => static fn() => $model->answer('a', 'cat', 0),
        ]);
    }

    public function testZeroShotTakesAnyIterableAndScoresADataset(): void
    {
        $classifier = ZeroShotClassifier::load(self::MODELS . '/xlm-roberta-inference');
        [$texts, $labels] = [['x' => 'the cat sat', 5 => '', 'y' => 'a dog barks'], ['1', 'cat', 'dog']];
        $chances = $classifier->predictProba(new ArrayIterator($texts), new ArrayIterator($labels));
        self::assertSame($chances, $classifier->predictProba($texts, $labels, batchSize: 1));
        $predicted = $classifier->predict($texts, $labels);
        self::assertSame(
            array_map(static fn($row) => (string) array_search(max($row), $row, true), $chances),
            $predicted,
        );
        $alone = $classifier->predictProba($texts, ['cat'])['x']['cat'];
        self::assertSame($classifier->predictProba($texts, $labels, multiLabel: true)['x']['cat'], $alone);

        $rows = [['text' => $texts['x'], 'kind' => $predicted['x']], ['text' => $texts['y'], 'kind' => 'bird']];
        self::assertSame(0.5, $classifier->score(Dataset::fromRows($rows, label: 'kind'), $labels));
        self::assertRefusals(ArgumentException::class, [
            'the number of labels must be 1 or more' => static fn() => $classifier->predict($texts, []),
            "label '1' repeats" => static fn() => $classifier->predict($texts, ['a', 'a']),
            "label '0' must be of type string" => static fn() => $classifier->predict($texts, [null]),
            'leaves no room' => static fn() => $classifier->predict($texts, [str_repeat('cat ', 64)]),
            'has no {}' => static fn() => $classifier->predict($texts, $labels, 'It is.'),
        ]);
    }

    public function testAnAnswererIsSavedInBothWays(): void
    {
        $model = QuestionAnswerer::load(self::MODELS . '/xlm-roberta-answers');
        $ask = static fn($model) => $model->answer('a cat?', 'the cat sat on the mat');
        $model->save($this->dir);
        self::assertSame([$ask($model), $ask($model)], [
            $ask(QuestionAnswerer::load($this->dir)),
            $ask(ModelStore::load($this->dir)),
        ]);
        ModelStore::save($model, $this->dir);
        self::assertSame([$ask($model), $ask($model)], [
            $ask(QuestionAnswerer::load($this->dir)),
            $ask(ModelStore::load($this->dir)),
        ]);
    }

    public function testZeroShotFineTunesAndSaves(): void
    {
        $texts = ['the cat sat' => 'cat', 'a dog barks' => 'dog', 'good day' => 'day'];
        $rows = array_map(static fn($text, $kind) => ['text' => $text, 'kind' => $kind], array_keys($texts), $texts);
        // With two rows, each text meets both of the other labels.
        $data = Dataset::fromRows([...$rows, ...$rows], label: 'kind');
        $noDropout = ['hidden_dropout_prob' => 0, 'attention_probs_dropout_prob' => 0];
        $original = ZeroShotClassifier::load($this->copy('../text-models/xlm-roberta-inference', $noDropout));
        [$classifier, $before] = [clone $original, $original->score($data, hypothesisTemplate: '{}')];
        $classifier->fineTune($data, epochs: 100, lr: 1e-2, hypothesisTemplate: '{}');
        self::assertLessThan(1.0, $before);
        self::assertSame(
            [$before, 1.0],
            array_map(static fn($one) => $one->score($data, hypothesisTemplate: '{}'), [$original, $classifier]),
        );

        $expected = $classifier->predictProba($data, ['cat', 'mat']);
        $classifier->save($this->dir);
        self::assertSame($expected, ZeroShotClassifier::load($this->dir)->predictProba($data, ['cat', 'mat']));
        ModelStore::save($classifier, $this->dir);
        self::assertSame($expected, ModelStore::load($this->dir)->predictProba($data, ['cat', 'mat']));
    }

    public function testZeroShotTrainsOnThePairsThatItIsAskedAbout(): void
    {
        // BERT tells a text from its hypothesis by their token types.
        TextClassifier::load(self::MODELS . '/bert-entities')
            ->newHead(['contradiction', 'entailment'])
            ->save($this->dir);
        $classifier = ZeroShotClassifier::load($this->dir);
        $data = Dataset::fromRows([
            ['text' => 'the cat sat', 'kind' => 'cat'],
            ['text' => 'dog', 'kind' => 'dog'],
        ], label: 'kind');
        [$first, $second] = $classifier->predictProba($data, ['cat', 'dog'], multiLabel: true);
        $loss = -log($first['cat'] * (1 - $first['dog']) * $second['dog'] * (1 - $second['cat'])) / 4;
        self::assertEqualsWithDelta(
            $loss,
            $classifier->fineTune($data, epochs: 1, lr: 0, validation: $data)->last()['val_loss'],
            1e-5,
        );
    }

    public function testAClassifierPredictsAndScoresADataset(): void
    {
        $classifier = TextClassifier::load(self::TINY . '/distilbert');
        $texts = array_map(static fn($at) => ['the cat', 'a dog barks', 'bad'][$at % 3], range(0, 1099));
        $labels = $classifier->predict($texts);
        $row = static fn($text, $label, $at) => [
            'id' => "n{$at}",
            'text' => $text,
            'kind' => $at < 275 ? 'bird' : $label,
        ];
        $data = Dataset::fromRows(array_map($row, $texts, $labels, array_keys($texts)), label: 'kind');
        self::assertTrue($labels === $classifier->predict($data, column: 'text'));
        self::assertTrue($classifier->predictProba($texts) === $classifier->predictProba($data->drop('id')));
        self::assertSame(0.75, $classifier->score($data, column: 'text'));
        self::assertRefusals(ArgumentException::class, [
            'name one with column:' => static fn() => $classifier->predict($data),
            'has no label' => static fn() => $classifier->score(Dataset::fromRows([['text' => 'a']])),
        ]);
    }

    public static function classifiers(): array
    {
        $names = ['roberta-entities', 'mpnet-embedder', 'modernbert-inference', 'bart-inference'];
        return array_combine($names, array_chunk($names, 1));
    }

    /** @dataProvider classifiers */
    public function testEachFamilyFineTunesAndSaves(string $name): void
    {
        Engine::manualSeed(1);
        $texts = [
            'the cat sat' => 'cat',
            'a dog barks' => 'dog',
            'good cat' => 'cat',
            str_repeat('bad dog ', 8) => 'dog',
        ];
        $rows = array_map(static fn($text, $kind) => ['text' => $text, 'kind' => $kind], array_keys($texts), $texts);
        [$data, $original] = [Dataset::fromRows($rows, label: 'kind'), TextClassifier::load(self::MODELS . "/{$name}")];
        $classifier = clone $original;
        $classifier->fineTune($data, epochs: 40, lr: 1e-2);
        self::assertSame(1.0, $classifier->score($data));
        self::assertNotSame($original->classes(), $classifier->classes());
        $classifier->save($this->dir);
        self::assertSame(
            $classifier->predictProba($data),
            TextClassifier::load($this->dir)->predictProba($data, batchSize: 1),
        );
    }

    public function testPaddingCostsNoProductsAndChangesNoBit(): void
    {
        $texts = ['cat', str_repeat('the dog sat ', 16), '', 'a good day', str_repeat('bad ', 17)];
        foreach (['bert-entities', 'roberta-entities', 'mpnet-embedder', 'modernbert-entities', 'flan-t5'] as $name) {
            $embedder = Embedder::load(self::MODELS . "/{$name}");
            self::assertSame(
                $embedder->embed($texts, batchSize: 1)->toBytes(),
                $embedder->embed($texts)->toBytes(),
                $name,
            );
        }
        foreach (['xlm-roberta-inference', 'modernbert-inference', 'bart-inference'] as $name) {
            $classifier = TextClassifier::load(self::MODELS . "/{$name}");
            self::assertSame($classifier->predictProba($texts, batchSize: 1), $classifier->predictProba($texts), $name);
        }

        // The texts have 79 tokens, and 250 with their padding.
        $embedder = Embedder::load(self::MODELS . '/bert-entities');
        self::assertStringContainsString(
            'matmul 80x24x16',
            (string) Profile::of(static fn() => $embedder->embed($texts)->toBytes()),
        );
    }

    public function testAnEmbedderSavesItsDenseModules(): void
    {
        $embedder = Embedder::load(self::MODELS . '/mpnet-embedder');
        $vectors = $embedder->embed(new ArrayIterator(['a cat', str_repeat('the dog ', 30)]));
        self::assertSame([[2, 8], [0, 8]], [$vectors->shape(), $embedder->embed([])->shape()]);
        ModelStore::save($embedder, $this->dir);
        self::assertSame($vectors[0]->toArray(), ModelStore::load($this->dir)->embed('a cat')->toArray());
    }

    public function testBeamSearchStreamsAndStops(): void
    {
        $generator = TextGenerator::load(self::MODELS . '/bart');
        $text = $generator->generate('the cat', 20, minNewTokens: 18);
        self::assertSame($text, implode('', [...$generator->stream('the cat', 20, minNewTokens: 18)]));
        $stop = substr($text, 12, 3);
        $stopped = $generator->generate('the cat', 20, stop: $stop, minNewTokens: 18);
        self::assertSame([false, ''], [str_contains($stopped, $stop), $generator->generate('the cat', 0)]);

        // Sampling sets the repository's beams aside.
        self::assertSame($generator->generate('a dog', 9, numBeams: 1), $generator->generate('a dog', 9, topK: 1));
        // The decoder's context ends a text, and the encoder's may be filled.
        self::assertSame($generator->generate('a', 99, minLength: 500), $generator->generate('a', 500, minLength: 500));
        self::assertNotSame('', $generator->generate(str_repeat(' cat', 98), 5));
        self::assertRefusals(ArgumentException::class, [
            "the model's context of 100 tokens" => static fn() => $generator->generate(str_repeat(' cat', 99)),
            'numBeams must be 1 with temperature' => static fn() => $generator->generate('a', topP: 0.5, numBeams: 2),
            'numBeams must be from 1 to 128' => static fn() => $generator->generate('a', numBeams: 0),
            'repetitionPenalty must be above 0' => static fn() => $generator->generate('a', repetitionPenalty: NAN),
            'lengthPenalty must be from' => static fn() => $generator->generate('a', lengthPenalty: INF),
            'earlyStopping must be' => static fn() => $generator->generate('a', earlyStopping: 'soon'),
            'forcedBosTokenId must be from 0' => static fn() => $generator->generate('a', forcedBosTokenId: 9999),
        ]);
    }

    public function testSentencePieceDropsTheSpaceAtTheEnd(): void
    {
        $metaspace = ['type' => 'Metaspace', 'replacement' => '▁', 'prepend_scheme' => 'always'];
        $tokenizer = Tokenizer::load($this->copy(
            '../text-models/t5',
            ['pre_tokenizer' => $metaspace],
            'tokenizer.json',
        ));
        self::assertSame($tokenizer->encode('a cat'), $tokenizer->encode("a  cat \n"));
    }

    public function testTheExamplesRun(): void
    {
        // Tiny models stand in for the real ones, as folders of the same names.
        foreach (['dslim/bert-base-NER' => 'bert-entities', 'google-t5/t5-small' => 't5'] as $name => $tiny) {
            mkdir(dirname("{$this->dir}/{$name}"), recursive: true);
            symlink(realpath(self::MODELS . "/{$tiny}"), "{$this->dir}/{$name}");
        }
        foreach ([
            'entities' => '/^((PER|LOC) +0\.\d\d  bytes \d+ to \d+  .+\n)+$/',
            'summary' => '/^.{20,}\n$/',
        ] as $name => $pattern) {
            $environment = ['SCENE' => $this->dir, 'EXAMPLE' => realpath(self::ROOT . "/examples/{$name}.php")];
            [$status, $output] = self::script('chdir(getenv("SCENE")); require getenv("EXAMPLE");', [], $environment);
            self::assertSame([0, 1], [$status, preg_match($pattern, $output)], $output);
        }
    }

    public function testAModelOfAnotherFamilyOrTaskIsRefusedByName(): void
    {
        $edit = fn($name, $file, $changes) => $this->copy("../text-models/{$name}", $changes, $file);
        $encoders = 'bert or distilbert or modernbert or mpnet or roberta or xlm-roberta';
        self::assertRefusals(FileException::class, [
            "'bart' in config.json is not supported; it may be {$encoders}" =>
                static fn() => TokenClassifier::load(self::MODELS . '/bart'),
            "'t5' in config.json is not supported; it may be {$encoders} or bart" =>
                static fn() => QuestionAnswerer::load(self::MODELS . '/t5'),
            "'marian' in config.json is not supported; it may be bart or gemma3 or gemma3_text or gpt2 or llama" =>
                static fn() => TextGenerator::load($edit('bart', 'config.json', ['model_type' => 'marian'])),
            'it is not a BertForQuestionAnswering' => static fn() => QuestionAnswerer::load(self::MODELS
            . '/bert-entities'),
            "needs the label 'entailment'" => static fn() => ZeroShotClassifier::load(self::TINY . '/distilbert'),
            'the prefix' => static fn() => TextGenerator::load($edit('t5', 'config.json', ['prefix' => 'summarize: '])),
            'the in_features 9' => static fn() => Embedder::load($edit('mpnet-embedder', '2_Dense/config.json', [
                'in_features' => 9,
            ])),
            'the activation_function' => static fn() => Embedder::load($edit('mpnet-embedder', '2_Dense/config.json', [
                'activation_function' => 'os.system',
            ])),
            'it has no 3_Dense/model.safetensors' =>
                fn() => Embedder::load($this->edited('../text-models/mpnet-embedder', [
                    '3_Dense/model.safetensors' => null,
                ])),
            'neither tokenizer.json nor vocab.json and merges.txt' =>
                fn() => Tokenizer::load($this->edited('../text-models/roberta-entities', ['merges.txt' => null])),
            'merges.txt is not a pair' => fn() => Tokenizer::load($this->edited('../text-models/roberta-entities', [
                'merges.txt' => 'abc',
            ])),
        ]);
    }
}
