<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use ArrayIterator;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Exception\ShapeException;
use Talario\ModelStore;
use Talario\NN\Linear;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\Reranker;
use Talario\SafeTensorsIO;
use Talario\Search\Index;
use Talario\Tensor;

/** @mago-expect lint:cyclomatic-complexity,kan-defect Each test loops over its cases and the ways of saving. */
final class IndexTest extends PublishedCase
{
    private const EMBEDDER = self::TINY . '/embedder';
    private const WORDS = ['the', 'cat', 'sat', 'on', 'mat', 'a', 'dog', 'good', 'day', 'bad'];

    public function testRandomChangesGiveWhatSearchingAnArrayGives(): void
    {
        mt_srand(1);
        $embedder = Embedder::load(self::EMBEDDER);
        [$index, $texts, $groups] = [new Index($embedder), [], []];
        for ($step = 0; $step < 150; $step++) {
            [$id, $text] = [[mt_rand(0, 9), 'k' . mt_rand(0, 9)][$step % 2], self::text(8)];
            if (mt_rand(0, 2) === 0) {
                self::assertSame(array_key_exists($id, $texts), $index->remove($id));
                unset($texts[$id], $groups[$id]);
            } else {
                [$texts[$id], $groups[$id]] = [$text, mt_rand(0, 2)];
                $index->put($id, $text, ['group' => $groups[$id]]);
            }
            $index = ($step % 25) === 24 ? $this->copies($index)[intdiv($step, 25) % 3] : $index;
            self::assertCount(count($texts), $index);
            self::assertSame($texts[$id] ?? null, $index->get($id)['text'] ?? null);

            $wanted = ($step % 3) === 0 ? $texts : array_intersect_key($texts, array_intersect($groups, [0, 2]));
            $where = [[], ['group' => [0, 2]], static fn($metadata) => $metadata['group'] !== 1][$step % 3];
            $best = $embedder->search('good cat', $embedder->embed(array_values($wanted)), 4);
            $hits = $index->search('good cat', 4, $where);
            self::assertSame(
                array_map(static fn($row) => array_keys($wanted)[$row], array_keys($best)),
                array_column($hits, 'id'),
            );
            self::assertEqualsWithDelta(array_values($best), array_column($hits, 'score'), 1e-6);
        }
    }

    /**
     * @testWith ["cosine"]
     *           ["dot"]
     *           ["euclidean"]
     *           ["manhattan"]
     */
    public function testALargeIndexGivesWhatSearchingAnArrayGives(string $similarity): void
    {
        mt_srand(3);
        $settings = ['similarity_fn_name' => $similarity];
        $embedder = Embedder::load($this->copy('embedder', $settings, 'config_sentence_transformers.json'));
        $texts = array_map(static fn() => self::text(4), range(0, 4990));
        $index = (new Index($embedder))->putMany($texts, [4990 => ['last' => true]]);
        self::assertSame([4990], array_column($index->search('cat', 3, ['last' => true]), 'id'));
        foreach ([0, 4989, ...range(5, 4000, 9)] as $id) {
            $index->remove($id);
            unset($texts[$id]);
        }
        $vectors = $embedder->embed(array_values($texts));
        foreach ([$index, ModelStore::fromString(ModelStore::toString($index))] as $copy) {
            foreach ([1, 7, 5000] as $count) {
                $hits = $copy->search($texts[4990], $count);
                $best = $embedder->search($texts[4990], $vectors, 5000);
                $delta = 1e-6 * max(array_map(abs(...), $best));
                self::assertEqualsWithDelta(array_slice($best, 0, $count), array_column($hits, 'score'), $delta);
                ksort($best);
                $byId = array_combine(array_keys($texts), $best);
                $found = array_column($hits, 'score', 'id');
                self::assertEqualsWithDelta(array_intersect_key($byId, $found), $found, $delta);
            }
        }
    }

    public function testALongArticleIsFoundByItsEnd(): void
    {
        $index = new Index(Embedder::load('sentence-transformers/all-MiniLM-L6-v2'));
        $filler = str_repeat('Our team met on Tuesday to plan the next quarter, and agreed to meet again soon. ', 29);
        $index->putMany([
            'short' => 'Our office in Tokyo is closed on Sundays.',
            'long' => $filler . 'Parcels to Japan take up to three weeks, as shipping is by sea.',
            'other' => 'Wash wool by hand in cold water.',
        ]);
        $hits = $index->search('How long is shipping to Japan?');
        self::assertSame(['long', 'short', 'other'], array_column($hits, 'id'));
        self::assertStringEndsWith('by sea.', $hits[0]['text']);
        self::assertLessThan(strlen($filler) / 2, strlen($hits[0]['text']));
    }

    public function testChunksCoverEveryCharacterAndFit(): void
    {
        mt_srand(2);
        $embedder = Embedder::load(self::EMBEDDER);
        $tokenizer = \Talario\Pretrained\Tokenizer::load(self::EMBEDDER);
        foreach ([self::text(200), str_repeat('猫が好き。Ça va 🙂 ', 20), str_repeat('cat,', 70)] as $text) {
            foreach ([1, 2, 5, 16] as $size) {
                $uncovered = $text;
                foreach ($embedder->chunks($text, $size, '') as [$start, $end]) {
                    $chunk = substr($text, $start, $end - $start);
                    self::assertLessThanOrEqual(max($size, 5), count($tokenizer->encode($chunk, false)));
                    $uncovered = substr_replace($uncovered, str_repeat(' ', strlen($chunk)), $start, strlen($chunk));
                }
                self::assertSame('', trim($uncovered));
            }
        }
    }

    public function testFiltersMatchValuesAndTags(): void
    {
        $metadata = [
            1 => ['year' => 2020, 'tags' => ['a', 'b'], 'draft' => false],
            2 => ['year' => '2020', 'tags' => ['b'], 'draft' => null, 'more' => ['price' => 1.0, 'raw' => "\xff"]],
            3 => ['year' => 2020.0, 'tags' => []],
        ];
        $index = self::index()->putMany(new ArrayIterator([1 => 'cat', 2 => 'dog', 3 => 'mat', 4 => 'day']), $metadata);
        $cases = [
            [[1, 3], ['year' => 2020]],
            [[2], ['year' => '2020']],
            [[1, 2], ['tags' => 'b']],
            [[1], ['tags' => 'b', 'year' => [1999, 2020]]],
            [[1], ['draft' => false]],
            [[2], ['draft' => null]],
            [[], ['year' => []]],
            [[], ['colour' => 'red']],
        ];
        foreach ([$index, ...$this->copies($index)] as $copy) {
            foreach ($cases as [$ids, $where]) {
                self::assertEqualsCanonicalizing($ids, array_column($copy->search('cat', where: $where), 'id'));
            }
            self::assertSame(['id' => 2, 'text' => 'dog', 'metadata' => $metadata[2]], $copy->get('2'));
        }
    }

    public function testEqualScoresKeepTheirOrderHoweverFarTheSearchGoes(): void
    {
        $numbers = array_map(static fn($at) => ['n' => $at], range(0, 999));
        $index = self::index()->putMany(array_fill(0, 1000, 'cat'), $numbers);
        $hits = $index->search('dog', 3, static fn($metadata) => ($metadata['n'] % 100) === 99);
        self::assertSame([99, 199, 299], array_column($hits, 'id'));
        self::assertSame(range(0, 999), array_column($index->search('dog', PHP_INT_MAX), 'id'));
    }

    public function testARerankerOrdersTheCandidates(): void
    {
        [$texts, $reranker] = [
            ['a' => 'the cat', 'b' => 'a dog', 'c' => 'bad day'],
            Reranker::load(self::TINY . '/reranker'),
        ];
        $index = self::index()->putMany($texts);
        $hits = $index->search('cat', 2, reranker: $reranker);
        self::assertSame($reranker->rank('cat', $texts, 2), array_column($hits, 'score', 'id'));
        self::assertSame('a', $index->search('the cat', 1, reranker: $reranker, candidates: 1)[0]['id']);
    }

    public function testPromptsAndTheModelsOwnMeasureAreUsed(): void
    {
        $settings = ['similarity_fn_name' => 'euclidean', 'prompts' => ['query' => 'good ', 'passage' => 'bad ']];
        $embedder = Embedder::load($this->copy('embedder', $settings, 'config_sentence_transformers.json'));
        $indexes = ['good ' => new Index($embedder), 'day ' => new Index($embedder, queryPrompt: 'day ')];
        foreach ($indexes as $prompt => $index) {
            $copy = ModelStore::fromString(ModelStore::toString($index->put(1, 'dog')));
            $expected = $embedder->search("{$prompt}cat", $embedder->embed(['bad dog']))[0];
            self::assertEqualsWithDelta($expected, $copy->search('cat')[0]['score'], 1e-6);
        }
    }

    public function testEmptyTextsAndIndexesFindNothing(): void
    {
        foreach ([0 => self::index(), 2 => self::index()->putMany(['', " \n"])] as $count => $index) {
            foreach ([$index, ...$this->copies($index)] as $copy) {
                self::assertSame([$count, []], [count($copy), $copy->search('cat', where: ['a' => 1])]);
                self::assertSame([5], array_column($copy->put(5, 'cat')->search(''), 'id'));
            }
        }
    }

    public function testChangesReachNoCloneAndNoFile(): void
    {
        $index = self::index()->putMany(array_fill(0, 20, 'cat'));
        $clone = (clone $index)->put(20, 'dog');
        $index->put(20, 'mat')->save($this->dir);
        [$first, $second] = [Index::load($this->dir), Index::load($this->dir)];
        $first->put(20, 'day')->save($this->dir);
        $texts = array_map(static fn($one) => $one->get(20)['text'], [
            $clone,
            $index,
            $second,
            Index::load($this->dir),
        ]);
        self::assertSame(['dog', 'mat', 'mat', 'day'], $texts);
        self::assertSame($index->search('mat'), $second->search('mat'));
    }

    public function testWhatEarlierReleasesSavedIsSearched(): void
    {
        $folder = __DIR__ . '/../fixtures/saved-models/index-1';
        $hits = Index::load($folder)->search('good cat', 3, ['even' => true]);
        self::assertEqualsWithDelta(json_decode(file_get_contents("{$folder}/expected.json"), true), $hits, 1e-5);
    }

    public function testAnotherEmbedderIsRefused(): void
    {
        $saved = "{$this->dir}/index";
        $others = [Embedder::load($this->copy('embedder', ['hidden_act' => 'relu']))];
        $weights = SafeTensorsIO::load($this->copy('embedder') . '/model.safetensors');
        $weights['embeddings.word_embeddings.weight'][-1]->add_(1);
        SafeTensorsIO::save("{$this->dir}/model.safetensors", $weights);
        $others[] = Embedder::load($this->dir);
        self::index()->put(1, 'cat')->save($saved);
        self::assertCount(1, Index::load($saved, Embedder::load(self::EMBEDDER)));
        foreach ($others as $other) {
            self::assertThrows(
                ArgumentException::class,
                'another embedder',
                static fn() => Index::load($saved, $other),
            );
        }
        ModelStore::save(new Linear(1, 1), $saved);
        self::assertThrows(FileException::class, 'not an Index', static fn() => Index::load($saved));
    }

    public function testBadInputIsNamedAndChangesNothing(): void
    {
        $index = self::index()->put(0, 'cat');
        [$before, $reranker] = [$index->search('cat'), Reranker::load(self::TINY . '/reranker')];
        $cases = [
            'document 300 is not UTF-8' => static fn() => $index->putMany([...array_fill(0, 300, 'dog'), "\xff"]),
            "the text of document 'x'" => static fn() => $index->putMany([0 => 'dog', 'x' => null]),
            'no text has the id 9' => static fn() => $index->putMany(['dog'], [9 => []]),
            'the metadata of document 0 has a DateTime' => static fn() => $index->put(0, 'dog', [
                'at' => new \DateTime(),
            ]),
            'pass a function' => static fn() => $index->search('cat', where: ['year' => ['$gt' => 3]]),
            'needs the text' => static fn() => $index->search(Tensor::ones([3]), reranker: $reranker),
            'topK' => static fn() => $index->search('cat', -1),
            'NaN' => static fn() => $index->search($index->embedder()->embed('cat')->mul(NAN)),
            'chunkSize' => static fn() => new Index($index->embedder(), 0),
        ];
        foreach ($cases as $message => $call) {
            self::assertThrows(ArgumentException::class, $message, $call);
        }
        self::assertThrows(ShapeException::class, 'the query is [3]', static fn() => $index->search(Tensor::ones([3])));
        self::assertSame([$before, []], [$index->search('cat'), $index->search('cat', 0)]);
        self::assertSame([0, 1], array_column($index->put(1, 'dog')->search('cat'), 'id'));
    }

    private static function index(): Index
    {
        return new Index(Embedder::load(self::EMBEDDER));
    }

    private static function text(int $words): string
    {
        return implode(' ', array_map(static fn() => self::WORDS[mt_rand(0, 9)], range(1, $words)));
    }
}
